"""Races on made-up input."""

import random
import sys
from pathlib import Path

from benchmarks.race import SCHEDFORGE, Entrant, race, removing, row
from tests.support import miniature
from tests.support.upstream import Upstream
from tests.support.workspace import quick_environment


class Synthetic:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def start(self) -> None:
        ours, theirs = (
            Entrant([command], self.scratch) for command in ([SCHEDFORGE, "--help"], [sys.executable, "-c", "pass"])
        )
        race("`--help`; against `python -c pass`", ours, theirs, 31, 3)

    def resolve(self) -> None:
        with Upstream() as proxy:
            queries = [f"example.com/m{number}@main" for number in range(100)]
            for query in queries:
                proxy.commit(query.partition("@")[0], "a" * 40, names=["main"])
            proxy.delay = 0.05
            env = quick_environment(self.scratch, proxy.url, self.scratch / "cache")
            ours = Entrant([[SCHEDFORGE, "resolve", *queries]], self.scratch, env, removing(Path(env["GOMODCACHE"])))
            race(
                "100 queries at 50 ms; against `go list -m`",
                ours,
                ours._replace(commands=[["go", "list", "-m", *queries]]),
                3,
                1.0,
            )

    def verify(self) -> None:
        names = [f"part{number}" for number in range(8)]
        for name in names:
            (self.scratch / name).write_bytes(random.Random(name).randbytes(125_000_000))
        theirs = Entrant([["openssl", "dgst", "-sha256", *names]], self.scratch)
        (self.scratch / "SUMS").write_text(theirs.run())
        ours = Entrant([[SCHEDFORGE, "verify", "SUMS"]], self.scratch)
        race("`verify` on 1 GB in 8 files; against `openssl dgst`", ours, theirs, 7, 0.8)
        row("its peak memory", f"{(peak := ours.peak_megabytes()):.0f} MB", "", "", "150 MB", met=peak < 150)

    def scale(self) -> None:
        with Upstream() as proxy:
            miniature.publish(proxy)
            for number in range(1000):
                files = {f"f{index}.go": f"package m\n\nconst C{index} = {number}\n" for index in range(50)}
                proxy.publish(f"example.com/m{number}", "v1.0.0", files)
            large, usual = (self._project(modules, proxy.url) for modules in (1000, 100))
            race("`lock` to `verify`: 1,000 modules and 50,000 files; against a tenth", large, usual, 1, 10)
            row("its peak memory", f"{(peak := large.peak_megabytes()):.0f} MB", "", "", "300 MB", met=peak < 300)

    def _project(self, modules: int, proxy: str) -> Entrant:
        (root := self.scratch / f"scale-{modules}").mkdir()
        (root / "schedforge.toml").write_text(
            f'go = "{miniature.GO}"\nsource = "."\n[[program]]\nname = "all"\npackage = "a.com/all"\n'
        )
        (root / "go.mod").write_text(
            "module a.com/all\n" + "".join(f"require example.com/m{n} v1.0.0\n" for n in range(modules))
        )
        imports = "".join(f'import _ "example.com/m{number}"\n' for number in range(modules))
        (root / "main.go").write_text(f"package main\n{imports}func main() {{}}\n")
        commands = [
            [SCHEDFORGE, *verb.split()]
            for verb in ("lock", "vendor", "vendor --check", "build", "release", "verify release")
        ]
        env = quick_environment(self.scratch, proxy, self.scratch / "cache")
        return Entrant(commands, root, env, removing(root / "build", root / "dist", root / "release"))
