"""Judging dist/ against its project.

1. Each file has its checksum, and none is unlisted.
2. build.json says the same as SHA256SUMS.
3. They are of the inputs that the project has now.
4. Each of the recipe's programs is there for each platform that was built, and is what the lock says.
5. Each has the digest that `build --record` saw.
6. If asked, the inputs build those binaries again.

The two records are claims. What must be there comes from the recipe, and what each binary is, from the binary.
"""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from pipeline.artifacts import checksums, dist
from pipeline.artifacts.checksums import Checksums
from pipeline.artifacts.dist import Dist
from pipeline.artifacts.release import BUNDLE_SUFFIX
from pipeline.building import inspection, recorded, vendoring
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.digests import hash_file
from pipeline.core.ownership import is_litter
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.project import freshness, layout
from pipeline.project.freshness import Locked, StaleLockError
from pipeline.project.lock import Lock
from pipeline.project.tree import inputs_digest
from pipeline.stages.verify import rebuild
from pipeline.stages.verify.request import Request, signature_beside

_RECORDS = (checksums.FILE_NAME, checksums.FILE_NAME + BUNDLE_SUFFIX, dist.RECORD)


def verify_dist(folder: Path, root: Path, request: Request, context: Context) -> Iterator[Verdict]:
    sums = checksums.read(folder / checksums.FILE_NAME)
    found = checksums.hash_listed(sums, folder)
    yield from checksums.compare(sums, found)
    yield from signature_beside(folder / checksums.FILE_NAME, request.key)
    yield from _unlisted(folder, sums)
    record = dist.read(folder)
    yield from (Verdict("checksum", "failed", fault) for fault in dist.disagreements(record, sums))
    if not layout.is_project(root) and not request.rebuild:
        yield Verdict("lock", "not checked", f"there is no project in {root}")
        return
    with layout.open_project(root, context) as project:
        try:
            locked = freshness.require_fresh(project)
        except StaleLockError as stale:
            yield Verdict("lock", "failed", stale.reason, f"hint: {stale.hint}")
            return
        yield from _against_project(folder, record, found, locked, request, context)


def _unlisted(folder: Path, sums: Checksums) -> Iterator[Verdict]:
    files.sweep(folder)
    present = {name for name, _ in files.walk(folder)}
    for name in sorted(present - {*sums.hashes, *_RECORDS}):
        yield checksums.litter(name) if is_litter(name) else checksums.unlisted(name)


def _against_project(
    folder: Path, record: Dist, found: Mapping[str, str], locked: Locked, request: Request, context: Context
) -> Iterator[Verdict]:
    project = locked.project
    lock = locked.lock.with_suffix(request.suffix or record.suffix)
    yield from _suffix(folder, record, lock, locked.lock, is_asked_for=bool(request.suffix))
    if record.inputs != inputs_digest(lock, locked.compiled):
        yield Verdict("lock", "failed", f"{folder.name}/ was built from other inputs; run `schedforge build`")

    claimed = {*record.binaries, *found, *dist.present(folder, lock.program)}
    platforms = dist.platforms_of(claimed)
    binaries = {}
    for name in sorted(claimed.union(dist.names_of(platforms, lock.program))):
        if (folder / name).is_file():
            binaries[name] = folder / name
            yield inspection.against_inputs(folder / name, name, lock, locked.compiled, name)
        else:
            yield Verdict("lock", "failed", f"{name} is missing; run `schedforge build`")
    unbuilt = [platform for platform in project.recipe.platforms if platform not in platforms]
    if unbuilt:
        yield Verdict("lock", "not checked", f"{folder.name}/ has no binary for the recipe's {listed(unbuilt)}")

    hashes = {name: found.get(name) or hash_file(path) for name, path in binaries.items()}
    yield from recorded.against_record(project.root, record.inputs, hashes, project.recorded_sums_name)
    if request.rebuild:
        used = {binary.sandbox for binary in record.binaries.values()}
        checked = vendoring.prepare(locked, context, reread=True)._replace(lock=lock)
        with context.cache.scratch() as fresh:
            copy = checked._replace(folder=shutil.copytree(checked.folder, fresh / "module"))
            yield from rebuild.rebuild(copy, binaries, request.sandbox, used, context)


def _suffix(folder: Path, record: Dist, judged: Lock, of_recipe: Lock, *, is_asked_for: bool) -> Iterator[Verdict]:
    """`build --suffix` overrides the recipe's, so another suffix is a fault only if one was asked for."""
    has = f"{folder.name}/ has {_describe(record.suffix)}"
    if is_asked_for and record.suffix != judged.source.suffix:
        yield Verdict("suffix", "failed", f"{has}, and --suffix asks for {_describe(judged.source.suffix)}")
    elif not is_asked_for and record.suffix != of_recipe.source.suffix:
        message = f"{has}, and the recipe has {_describe(of_recipe.source.suffix)}"
        yield Verdict("suffix", "not checked", f"{message}; build again, or confirm it with --suffix")


def _describe(suffix: str) -> str:
    return f"the suffix {suffix}" if suffix else "no suffix"
