"""Judging a binary by what Go recorded in it. Nothing is run."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.core.errors import VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import counted, listed
from pipeline.go import buildinfo
from pipeline.go.buildinfo import BuildInfo, LinkedModule
from pipeline.project.tree import Tree, parse_build_id


def against_lock(binary: Path, name: str, tree: Tree, label: str | None = None) -> Verdict:
    """`name` is the binary's in dist/; `label` is what to call it."""

    def test() -> str:
        info = buildinfo.read(binary)
        if faults := list(departures(info, name, tree)):
            raise VerificationError(f"{label or name}: {listed(faults, 4)}")
        extras = [f"FIPS 140 module {tree.lock.flags.fips}"] if tree.lock.flags.fips != "off" else []
        extras += [f"{path} is patched" for path in info.modules if tree.lock.patches_of(path)]
        summary = f"{label or name} has Go {info.go}, the flags and {counted(len(info.modules), 'module')} as locked"
        return "; ".join([summary, *extras])

    return judge("lock", test)


def departures(info: BuildInfo, name: str, tree: Tree) -> Iterator[str]:
    lock, flags = tree.lock, tree.lock.flags
    platform, program = dist.split_name(name)
    if program not in lock.program:
        yield "the lock has no such program"
        return
    wanted = {"Go": lock.go.version, "the main package": lock.program[program].package}
    wanted |= flags.target(platform) | {"CGO_ENABLED": "0", "-trimpath": "true", "GOEXPERIMENT": ""}
    wanted |= {"GOFIPS140": "" if flags.fips == "off" else flags.fips, "-tags": ",".join(flags.tags)}
    wanted |= {"-gcflags": "" if flags.dwarf else "all=-dwarf=false"} | parse_build_id(tree.build_id(program))
    found = info.settings | {"Go": info.go, "the main package": info.package} | parse_build_id(info.build_id)
    # Go adds a tag of its own for a FIPS module.
    found["-tags"] = ",".join(tag for tag in found.get("-tags", "").split(",") if not tag.startswith("fips140"))
    for key, value in wanted.items():
        if found.get(key, "") != value:
            yield f"{key} is {found.get(key) or 'not set'}, not {value or 'unset'}"
    for path, linked in info.modules.items():
        if not (module := lock.module.get(path)):
            yield f"it links {path}, which is not locked"
        elif linked != LinkedModule(module.version, module.replace):
            yield f"{path} is {linked.replace or linked.version}, not {module.replace or module.version}"
