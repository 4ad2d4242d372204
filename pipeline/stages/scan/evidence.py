"""What a scan goes by: the binaries themselves, and for one that is not built, Go's word on what it would link.

The lock notes which modules were linked when it was written. An edit to the source can change that and leave the lock
fresh, so no scan goes by that note.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import dist, release
from pipeline.building import claims, inspection
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.digests import Listing, hash_file
from pipeline.core.errors import InputError, PipelineError
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import buildinfo, toolchain
from pipeline.go.buildinfo import BuildInfo, LinkedModule
from pipeline.go.command import Go
from pipeline.go.compiler import PLATFORMS
from pipeline.project.freshness import Locked
from pipeline.project.lock import Lock
from pipeline.project.recipe import Recipe
from pipeline.project.tree import Tree, inputs_digest, parse_build_id

_MODULE_OF_PACKAGE = "{{with .Module}}{{.Path}}{{end}}"


class Evidence(NamedTuple):
    platforms: Sequence[str]
    binaries: list[BuildInfo]  # those that are scanned
    unbuilt: list[str]  # what has no binary that is as locked, by its name in dist/
    outdated: dict[str, BuildInfo]  # binaries of earlier inputs, which the next build replaces
    findings: list[Finding]


class Target(NamedTuple):
    """What is scanned."""

    recipe: Recipe
    lock: Lock
    evidence: Evidence
    tree: Callable[[], Tree]  # called only if Go or govulncheck has to read the vendored source
    source: Path | None = None  # a project's own module, where Go can list without vendoring


def of_nothing_built(lock: Lock, platforms: Sequence[str]) -> Evidence:
    return Evidence(platforms, [], dist.names_of(platforms, lock.program), {}, [])


def of_dist(locked: Locked) -> Evidence:
    """The recipe's platforms, and any other that dist/ has a binary for."""
    project, folder = locked.project, locked.project.dist
    evidence = of_nothing_built(locked.lock, list(project.recipe.platforms))
    earlier_build = _earlier_build(folder, locked)
    platforms = set(evidence.platforms)
    for name in dist.present(folder, locked.lock.program):
        path, label = folder / name, f"{folder.name}/{name}"
        lock = _with_suffix_of(path, locked.lock)
        is_current = not inspection.against_inputs(path, name, lock, locked.compiled, label).failed
        if not is_current and name in earlier_build and earlier_build[name] == hash_file(path):
            evidence.outdated[label] = buildinfo.read(path)
        else:
            platforms.add(dist.split_name(name)[0])
            _add_binary(evidence, path, name, label, lock, locked.compiled)
    return evidence._replace(platforms=sorted(platforms))


def _with_suffix_of(binary: Path, lock: Lock) -> Lock:
    """`build --suffix` changes a stamp, and nothing that a scan is about."""
    try:
        stamps = parse_build_id(buildinfo.read(binary).build_id)
        return lock.with_suffix(stamps.get("gitVersion", stamps.get("suffix")))
    except InputError:
        return lock


def _earlier_build(folder: Path, locked: Locked) -> dict[str, str]:
    """The binaries' hashes, if both of the folder's records say that they are of other inputs."""
    record = dist.read_if_consistent(folder)
    if not record or record.inputs == inputs_digest(locked.lock.with_suffix(record.suffix), locked.compiled):
        return {}
    return record.hashes


def of_built(tree: Tree, folder: Path, names: Sequence[str]) -> Evidence:
    evidence = of_nothing_built(tree.lock, dist.platforms_of(names))
    for name in names:
        _add_binary(evidence, folder / name, name, name, tree.lock, tree.compiled)
    return evidence


def of_release(folder: Path, tree: Tree) -> Evidence:
    """Every binary that is there or that a record lists. The inputs hold the acceptances, so they are checked too."""
    recorded = claims.read(folder)
    present = sorted(path.name for path in folder.iterdir() if path.is_file())
    files = {*present, *(file for hashes in recorded.values() for file in hashes)}
    binaries = release.binaries_among(sorted(files))
    evidence = of_nothing_built(tree.lock, dist.platforms_of(binaries) or PLATFORMS)
    for name, file in binaries.items():
        if file in present:
            _add_binary(evidence, folder / file, name, file, tree.lock, tree.compiled)
    absent = [release.binary(name) for name in evidence.unbuilt if release.binary(name) not in present]
    if absent:
        message = f"{listed(absent)} is not in the folder, so its inputs were scanned in its place"
        evidence.findings.append(Finding("not-checked", "warning", message))
    if not recorded:
        message = "the folder has neither SHA256SUMS nor provenance, so its files were taken as they are"
        evidence.findings.append(Finding("not-checked", "warning", message))
    relied_on = {release.INPUTS, *binaries.values(), *map(release.image, tree.lock.program)}
    for fault in claims.contradictions(folder, sorted(relied_on.intersection(present)), recorded):
        evidence.findings.append(Finding("altered-release", "error", f"{fault}; run `schedforge verify` on it"))
    return evidence


def _add_binary(evidence: Evidence, path: Path, name: str, label: str, lock: Lock, compiled: Listing) -> None:
    """A binary is scanned whatever it is, but speaks for the source only if it is as locked."""
    try:
        info = buildinfo.read(path)
    except InputError as error:
        faults = [error.reason]
    else:
        evidence.binaries.append(info)
        faults = list(inspection.differences(info, name, lock, compiled))
    if faults:
        message = f"{label} is not what the lock describes: {listed(faults, 4)}"
        evidence.findings.append(Finding("altered-binary", "error", message))
    elif name in evidence.unbuilt:
        evidence.unbuilt.remove(name)


def linking_everything(lock: Lock) -> BuildInfo:
    """The most that a program of this lock can link."""
    return _linking(lock, {lock.source.module, *lock.module})


def _linking(lock: Lock, paths: set[str]) -> BuildInfo:
    modules = {
        path: LinkedModule(module.version, module.replace) for path, module in lock.module.items() if path in paths
    }
    own = lock.source.module if lock.source.module in paths else ""
    return BuildInfo(go=lock.go.version, main_module=own, modules=modules)


def would_link(names: Iterable[str], target: Target, context: Context) -> BuildInfo:
    """What these binaries would link together, according to `go list`; or if Go cannot say, everything."""
    lock = target.lock
    paths: set[str] = set()
    try:
        go = Go(toolchain.acquire(context, lock.pin(machine.host())).root, context)
        # A patch can change what is imported, and only the vendor tree has the patches.
        if target.source and not lock.patch:
            folder, mode = target.source, "-mod=readonly"
        else:
            folder, mode = target.tree().folder, "-mod=vendor"
        for name in names:
            platform, program = dist.split_name(name)
            tags = ",".join(lock.flags_of(program).tags)
            arguments = ("list", mode, f"-tags={tags}", "-deps", f"-f={_MODULE_OF_PACKAGE}")
            printed = go.run(folder, *arguments, lock.program[program].package, env=lock.flags.target(platform))
            paths.update(printed.split())
    except PipelineError as error:
        context.events.warn(f"every module counts as linked, since Go could not say which are: {error.reason}")
        return linking_everything(lock)
    return _linking(lock, paths)
