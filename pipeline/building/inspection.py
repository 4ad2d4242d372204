"""Judging a binary by what Go recorded in it. Nothing is run."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.core.digests import Listing
from pipeline.core.errors import VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import counted, listed
from pipeline.go import buildinfo
from pipeline.go.buildinfo import BuildInfo, LinkedModule
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree, build_id, parse_build_id


def against_lock(binary: Path, name: str, tree: Tree, label: str | None = None) -> Verdict:
    """`name` is the binary's in dist/; `label` is what to call it."""
    return against_inputs(binary, name, tree.lock, tree.compiled, label or name)


def against_inputs(binary: Path, name: str, lock: Lock, compiled: Listing, label: str) -> Verdict:
    """The same, with no vendored module at hand. `compiled` is the listing of the source."""

    def test() -> str:
        info = buildinfo.read(binary)
        faults = list(differences(info, name, lock, compiled))
        if faults:
            raise VerificationError(f"{label}: {listed(faults, 4)}")
        remarks = [f"{label} has Go {info.go}, the flags and {counted(len(info.modules), 'module')} as locked"]
        if lock.flags.fips != "off":
            remarks.append(f"FIPS 140 module {lock.flags.fips}")
        remarks += [f"{path} is patched" for path in info.modules if lock.patches_of(path)]
        return "; ".join(remarks)

    return judge("lock", test)


def differences(info: BuildInfo, name: str, lock: Lock, compiled: Listing) -> Iterator[str]:
    """Each way in which a binary is not what this lock and source give."""
    platform, program = dist.split_name(name)
    if program not in lock.program:
        yield "the lock has no such program"
        return
    found = _facts(info)
    wanted = _wanted_facts(lock, compiled, platform, program)
    for key, value in wanted.items():
        if found.get(key, "") != value:
            yield f"{key} is {found.get(key) or 'not set'}, not {value or 'unset'}"
    for key, value in info.settings.items():
        if key.startswith("-") and key not in wanted:
            yield f"it was built with {key}={value}"
    if info.is_stripped != lock.flags.strip:
        yield "it is stripped" if info.is_stripped else "it is not stripped"
    for path, linked in info.modules.items():
        module = lock.module.get(path)
        if not module:
            yield f"it links {path}, which is not locked"
        elif linked != LinkedModule(module.version, module.replace):
            yield f"{path} is {linked.replace or linked.version}, not {module.replace or module.version}"


def _facts(info: BuildInfo) -> dict[str, str]:
    # Go adds a tag of its own for a FIPS module.
    tags = [tag for tag in info.settings.get("-tags", "").split(",") if not tag.startswith("fips140")]
    return {
        **info.settings,
        **parse_build_id(info.build_id),
        "Go": info.go,
        "the main package": info.package,
        "-tags": ",".join(tags),
    }


def _wanted_facts(lock: Lock, compiled: Listing, platform: str, program: str) -> dict[str, str]:
    """An empty value stands for a setting that must be absent."""
    flags = lock.flags_of(program)
    return {
        "Go": lock.go.version,
        "the main package": lock.program[program].package,
        **flags.target(platform),
        "CGO_ENABLED": "0",
        "-buildmode": "exe",
        "-compiler": "gc",
        "-trimpath": "true",
        "GOEXPERIMENT": "",
        "GOFIPS140": "" if flags.fips == "off" else flags.fips,
        "-tags": ",".join(flags.tags),
        "-gcflags": "" if flags.dwarf else "all=-dwarf=false",
        "variables": "",
        **parse_build_id(build_id(lock, compiled, program)),
    }
