"""`verify`: judging dist/, a release or any checksum file. It builds nothing unless asked, and runs nothing."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import checksums, dist
from pipeline.artifacts.release import BUNDLE_SUFFIX, is_release
from pipeline.core import files, limits
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.project import freshness, layout, recipe
from pipeline.project.tree import inputs_digest


class Request(NamedTuple):
    key: Path | None = None
    rebuild: bool = False
    sandbox: str = "auto"


def locate(path: Path | None, project: Path | None) -> tuple[Path, Path]:
    """What is to be judged, and the project that a dist folder is judged against."""
    if path is None:
        here = (project or Path()).resolve()
        is_in_release = is_release(here) and not layout.is_project(here) and not (here / "dist").exists()
        return here if is_in_release else here / "dist", here
    if layout.is_project(path) and not (path / checksums.FILE_NAME).exists():
        return path.resolve() / "dist", path.resolve()
    return path.absolute(), (project or path.absolute().parent).resolve()


def verify(path: Path, root: Path, request: Request, context: Context) -> Iterator[Verdict]:
    """`root` is the project that a dist folder is judged against."""
    if path.is_dir() and is_release(path):
        from pipeline.stages.verify.release import verify_release

        yield from verify_release(path, request.key, request.sandbox if request.rebuild else None, context)
        return
    if not path.exists():
        raise InputError(f"{path} does not exist", hint="run `schedforge build`, or name a release or a checksum file")
    is_dist = path.is_dir() and ((path / dist.RECORD).exists() or path == root / "dist")
    if request.rebuild and not is_dist:
        raise InputError(f"{path} does not say how it was built", hint="--rebuild takes dist/ or a release folder")
    if path.is_file() and path.stat().st_size > limits.TEXT_BYTES:
        raise InputError(
            f"{path.name} is too large to be a checksum file", hint="name its folder, or the file of checksums"
        )
    sums_file = path / checksums.FILE_NAME if path.is_dir() else path
    sums = checksums.read(sums_file)
    found = checksums.hash_listed(sums, sums_file.parent)
    yield from checksums.compare(sums, found)
    if request.key:
        from pipeline.signing import keys, signature

        yield signature.judge_file(sums_file, keys.read_public_key(request.key))
    if is_dist:
        files.sweep(path)
        known = {*sums.hashes, checksums.FILE_NAME, checksums.FILE_NAME + BUNDLE_SUFFIX, dist.RECORD}
        yield from (
            checksums.unlisted(name) for name in sorted(name for name, _ in files.walk(path)) if name not in known
        )
        yield from _dist(path, sums.inputs, found, root, request, context)


def _dist(
    folder: Path, inputs: str | None, found: Mapping[str, str], root: Path, request: Request, context: Context
) -> Iterator[Verdict]:
    from pipeline.building import inspection, recorded, vendoring
    from pipeline.stages.verify import rebuild

    if not (root / recipe.FILE_NAME).exists() and not request.rebuild:
        yield Verdict("lock", "not checked", f"there is no project in {root}")
        return
    with layout.open_project(root, context) as project:
        locked, record = freshness.require_fresh(project), dist.read(folder)
        lock = locked.lock.with_suffix(record.suffix)
        present = {name: folder / name for name in found if name in record.binaries}
        if absent := record.binaries.keys() - found.keys():
            yield Verdict("lock", "not checked", f"{min(absent)} was built, and is gone or not listed")
        if inputs != inputs_digest(lock, locked.compiled):
            yield Verdict("lock", "failed", f"{folder.name}/ was built from other inputs; run `schedforge build`")
        yield from (
            inspection.against_inputs(path, name, lock, locked.compiled, name) for name, path in present.items()
        )
        yield from recorded.against_record(root, inputs, {name: found[name] for name in present})
        if request.rebuild:
            with context.cache.scratch() as fresh:
                checked = vendoring.prepare(locked, context, reread=True).with_suffix(record.suffix)
                copy = checked._replace(folder=shutil.copytree(checked.folder, fresh / "module"))
                used = {binary.sandbox for binary in record.binaries.values()}
                yield from rebuild.rebuild(copy, present, request.sandbox, used, context)
