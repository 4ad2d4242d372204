"""`verify`: judging dist/, a release, one file of a release, or any checksum file.

It builds nothing unless asked, and runs nothing. Each kind's module is imported when it is met.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pipeline.artifacts import checksums
from pipeline.artifacts.dist import RECORD
from pipeline.artifacts.release import PROVENANCE, is_release, is_release_file
from pipeline.core import limits
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.go import elf
from pipeline.project import layout
from pipeline.stages.verify.request import Request, signature_beside

__all__ = ["Request", "locate", "verify"]

_Kind = Literal["release", "dist", "file of a release", "checksum file"]


def locate(path: Path | None, project: Path | None) -> tuple[Path, Path]:
    """What is to be judged, and the project that a dist folder is judged against."""
    if path is None:
        here = (project or Path()).resolve()
        if is_release(here) and not layout.is_project(here) and not (here / "dist").exists():
            return here, here
        return _dist_of(here), here
    if layout.is_project(path) and not (path / checksums.FILE_NAME).exists():
        return _dist_of(path.resolve()), path.resolve()
    path = path.absolute()
    named = (project or path).resolve()
    return path, next(filter(layout.is_project, (named, *path.resolve().parents)), named)


def _dist_of(root: Path) -> Path:
    return root / layout.folders_in(root).dist


def verify(path: Path, root: Path, request: Request, context: Context) -> Iterator[Verdict]:
    """`root` is the project that a dist folder is judged against."""
    if not path.exists():
        raise InputError(f"{path} does not exist", hint="run `schedforge build`, or name a release or a checksum file")
    kind = _kind(path, root)
    if kind not in ("release", "dist") and (request.rebuild or request.suffix):
        hint = "--rebuild and --suffix take dist/ or a release folder"
        raise InputError(f"{path} does not say how it was built", hint=hint)
    if kind == "release":
        from pipeline.stages.verify.release import verify_release

        rebuild_in = request.sandbox if request.rebuild else None
        yield from verify_release(path, request.key, rebuild_in, context, suffix=request.suffix)
    elif kind == "dist":
        from pipeline.stages.verify.dist import verify_dist

        yield from verify_dist(path, root, request, context)
    elif kind == "file of a release":
        from pipeline.stages.verify.single import verify_file

        yield from verify_file(path, request.key)
    else:
        yield from _verify_checksums(path / checksums.FILE_NAME if path.is_dir() else path, request)


def _kind(path: Path, root: Path) -> _Kind:
    """Any one sign of the stricter kind is enough, so that no missing file makes fewer checks run."""
    if not path.is_dir():
        return "file of a release" if _is_download(path) else "checksum file"
    if is_release(path):
        return "release"
    has_our_record = (path / RECORD).exists() or checksums.names_inputs(path / checksums.FILE_NAME)
    if has_our_record or (path.resolve().is_relative_to(root) and path.resolve() == _dist_of(root)):
        return "dist"
    return "checksum file"


def _is_download(path: Path) -> bool:
    """Whether a file is to be checked by the SHA256SUMS beside it, and is not itself a list of checksums."""
    if is_release_file(path.name) or _is_elf(path):
        return True
    if path.name == checksums.FILE_NAME or not path.is_file() or not path.with_name(checksums.FILE_NAME).exists():
        return False
    try:
        checksums.read(path)
    except InputError:
        # A damaged list of checksums is better told its own fault.
        return not checksums.is_named_as_one(path.name)
    return False


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(elf.MAGIC)) == elf.MAGIC


def _verify_checksums(path: Path, request: Request) -> Iterator[Verdict]:
    if path.is_file() and path.stat().st_size > limits.TEXT_BYTES:
        hint = f"to check the file itself, put its {checksums.FILE_NAME} beside it"
        raise InputError(f"{path.name} is too large to be a checksum file", hint=hint)
    sums = checksums.read(path)
    yield from checksums.compare(sums, checksums.hash_listed(sums, path.parent))
    yield from signature_beside(path, request.key)
    if PROVENANCE in sums.hashes:
        yield Verdict("contents", "not checked", "these are a release's checksums; name its folder to check the rest")
