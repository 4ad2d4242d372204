"""Running the pinned Go on a vendored module inside a sandbox, with an environment made from nothing."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, structs

from pipeline.core import files, limits
from pipeline.core.digests import hash_tree, tree_digest
from pipeline.core.errors import InputError, MachineError
from pipeline.core.machine import Resources
from pipeline.core.process import LineHandler, Outcome
from pipeline.go import linkflags
from pipeline.go.command import ISOLATED
from pipeline.go.toolchain import Toolchain
from pipeline.sandbox.protocol import CACHE, EXTRA, GOROOT, OUTPUT, TEMP, WORK, GoMounts, Job, Sandbox

PLATFORMS = ("linux/amd64", "linux/arm64", "linux/ppc64le", "linux/s390x")

_HELPERS = Path(__file__).parent / "helpers"
_PACKAGE_LINE = re.compile(r"[\w.~+/-]+")
_MEMORY_PER_COMPILER = 1280 * limits.MIB  # enough for Kubernetes' largest package when it collects garbage


class Flags(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """All that reaches the compiler. Each is a typed choice, so no lock can hand `go` an argument of its own."""

    tags: tuple[Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_.]*\Z")], ...]
    strip: bool
    dwarf: bool
    fips: Annotated[str, Meta(pattern=r"^(off|v[0-9][0-9a-z.-]*)\Z")]
    goamd64: Literal["v1", "v2", "v3", "v4"]
    goarm64: Annotated[str, Meta(pattern=r"^v[89]\.[0-9]\Z")]
    goppc64: Literal["power8", "power9", "power10"]

    def with_tags(self, tags: Sequence[str]) -> "Flags":
        return structs.replace(self, tags=tuple(dict.fromkeys([*self.tags, *tags])))

    def arguments(self) -> list[str]:
        # -trimpath and -buildvcs keep out the folder and its git state; -pgo, a stray default.pgo.
        fixed = ["-mod=vendor", "-trimpath", "-buildvcs=false", "-pgo=off", f"-tags={','.join(self.tags)}"]
        return fixed if self.dwarf else [*fixed, "-gcflags=all=-dwarf=false"]

    def target(self, platform: str) -> dict[str, str]:
        system, architecture = platform.split("/")
        levels: dict[str, dict[str, str]] = {
            "amd64": {"GOAMD64": self.goamd64},
            "arm64": {"GOARM64": self.goarm64},
            "ppc64le": {"GOPPC64": self.goppc64},
        }
        return {"GOOS": system, "GOARCH": architecture, **levels.get(architecture, {})}


def tuning(resources: Resources) -> dict[str, str]:
    """Spends memory to save garbage collection, within what there is. None of this reaches the output."""
    usable = resources.memory * 3 // 4
    compilers = max(1, min(resources.cpus, usable // _MEMORY_PER_COMPILER))
    limit = min(2 * limits.GIB, usable // (compilers + 1))  # one share is the go command's own
    return {"GOFLAGS": f"-p={compilers}", "GOMAXPROCS": str(resources.cpus), "GOGC": "off", "GOMEMLIMIT": str(limit)}


class Compiled(NamedTuple):
    packages: int
    printed: str


class Compiler(NamedTuple):
    sandbox: Sandbox
    toolchain: Toolchain
    module: Path
    vendor_digest: str
    flags: Flags
    keeps_cache: bool = True

    def build(
        self,
        package: str,
        platform: str,
        target: Path,
        stamps: Mapping[str, str],
        build_id: str,
        tick: Callable[[], None],
        watched: Collection[str] = (),
        on_unused: Callable[[str], None] = lambda name: None,
    ) -> int:
        """Writes `target`, in a folder that the sandbox may write, and returns how many packages were compiled.

        `on_unused` is told each of the `watched` stamps for which the program has no variable.
        """
        stamping = linkflags.arguments(stamps)
        linker = ["-s", "-w"] if self.flags.strip else []
        linker += [f"-buildid={build_id}", *stamping]
        linker += [linkflags.SHOW_SYMBOLS] if watched else []
        helpers = ["unhex"] if linkflags.need_decoding(stamping) else []
        arguments = [f"-toolexec={name}" for name in helpers]
        arguments += [*self.flags.arguments(), f"-ldflags={' '.join(linker)}", package]
        compiled = self.go_build(arguments, platform, target, tick, helpers=helpers)
        for name in linkflags.not_linked(watched, compiled.printed):
            on_unused(name)
        return compiled.packages

    def go_build(
        self,
        arguments: Sequence[str],
        platform: str,
        target: Path,
        tick: Callable[[], None] = lambda: None,
        *,
        helpers: Collection[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> Compiled:
        """`arguments` end with the package. `helpers` are our own programs that `go` is to find on its PATH."""

        def count(line: str) -> None:
            if _PACKAGE_LINE.fullmatch(line):
                tick()

        argv = [f"{GOROOT}/bin/go", "build", "-v", "-o", f"{OUTPUT}/{target.name}", *arguments]
        with files.scratch(target.parent) as programs:
            for name in helpers:
                self._build_helper(programs / name)
            env = {"PATH": EXTRA, **(env or {})}
            outcome = self.run(argv, platform, env=env, output=target.parent, extra=programs, on_line=count)
        lines = outcome.stderr.splitlines()
        messages = [line for line in lines if not _PACKAGE_LINE.fullmatch(line)]
        if outcome.status:
            said = [line for line in messages if not linkflags.is_symbol_line(line) and not line.startswith("HASH")]
            raise _failure(arguments[-1], outcome.status, "\n".join(said))
        target.chmod(0o755)
        return Compiled(len(lines) - len(messages), outcome.stderr)

    def _build_helper(self, target: Path) -> None:
        """A sandbox has no shell, so each helper is a small Go program. It is built in a module of its own."""
        with files.scratch(target.parent) as module:
            (module / "go.mod").write_text("module helper\n\ngo 1.21\n")
            (module / "main.go").write_bytes((_HELPERS / f"{target.name}.go").read_bytes())
            (module / "vendor").mkdir()
            (module / "vendor/modules.txt").touch()
            alone = self._replace(module=module, vendor_digest=tree_digest(hash_tree(module / "vendor")))
            alone.go_build([*self.flags.arguments(), "helper"], self.sandbox.host.replace("-", "/"), target)

    def test(self, patterns: Sequence[str]) -> Outcome:
        """With the build's flags, so that the two share compiled packages. vet would compile them all again."""
        argv = [f"{GOROOT}/bin/go", "test", *self.flags.arguments(), "-vet=off", "-count=1", *patterns]
        return self.run(argv, self.sandbox.host.replace("-", "/"), env={"HOME": TEMP})

    def run(
        self,
        argv: Sequence[str],
        platform: str,
        *,
        env: Mapping[str, str] | None = None,
        output: Path | None = None,
        extra: Path | None = None,
        on_line: LineHandler | None = None,
    ) -> Outcome:
        # There is no HOME, so no user's settings and no telemetry. GOMODCACHE is scratch because Go unpacks the FIPS
        # module there and never checks it again.
        folders = {"GOROOT": GOROOT, "GOCACHE": CACHE, "GOPATH": f"{TEMP}/go", "GOMODCACHE": f"{TEMP}/mod"}
        folders |= {"TMPDIR": TEMP, "PATH": f"{GOROOT}/bin", "PWD": WORK}
        environment = ISOLATED | folders | {"GOPROXY": "off", "GOFIPS140": self.flags.fips}
        environment |= self.flags.target(platform) | tuning(self.sandbox.resources) | dict(env or {})
        pin, root, listing = self.toolchain
        mounts = GoMounts(root, listing, pin.key, self.vendor_digest[-32:], self.keeps_cache)
        return self.sandbox.run(Job(argv, environment, self.module, output, extra, mounts), on_line)


class CompileError(InputError):
    """The source does not compile. `detail` is what Go printed."""


def _failure(package: str, status: int, printed: str) -> InputError | MachineError:
    if "no space left on device" in printed:
        return MachineError("the disk is full", hint="free some space; `schedforge cache` shows ours", detail=printed)
    if re.search("permission denied|read-only file system", printed):
        hint = "set SCHEDFORGE_CACHE_DIR to a folder that you can write"
        return MachineError("Go cannot use its cache or read the module", hint=hint, detail=printed)
    if status in (-9, 137) or re.search("signal: killed|out of memory", printed):
        hint = "this usually means too little memory: a build needs about 3 GiB"
        return MachineError("the compiler was killed", hint=hint, detail=printed)
    return CompileError(f"{package} does not compile", hint="mend the first error that Go names", detail=printed)
