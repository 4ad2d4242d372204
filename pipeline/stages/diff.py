"""`diff`: why two locks, binaries or releases differ."""

from pathlib import Path
from typing import Literal

from pipeline.artifacts import bundle, release
from pipeline.building import binarydiff
from pipeline.core.context import Context
from pipeline.core.digests import Listing, hash_tree
from pipeline.core.errors import InputError
from pipeline.core.ownership import is_litter
from pipeline.core.text import read_text
from pipeline.go import elf
from pipeline.project import layout, lock
from pipeline.project.changes import Comparison, changed, compare
from pipeline.project.lock import Lock


def diff(first: Path, second: Path, context: Context) -> Comparison:
    kind, other_kind = _kind(first), _kind(second)
    if kind != other_kind:
        raise InputError(f"{first} is a {kind}, and {second} is a {other_kind}", hint="name two of one kind")
    if kind == "binary":
        return Comparison([], binarydiff.compare(first, second))
    if kind == "release":
        return _compare_releases(first, second, context)
    return compare(_read_lock(first), _read_lock(second))


def _kind(path: Path) -> Literal["lock", "binary", "release"]:
    if not path.exists():
        raise InputError(f"{path} does not exist", hint="name two locks, two binaries or two release folders")
    if path.is_dir():
        if release.is_release(path) and not release.is_project_and_no_release(path):
            return "release"
        if _lock_in(path).exists():
            return "lock"
        raise InputError(f"{path} is neither a release nor a locked project", hint="name a binary or a lock in it")
    if not path.is_file():
        return "lock"  # a pipe, as in <(git show HEAD:lockfiles/schedforge.lock), can be read only once
    with path.open("rb") as file:
        return "binary" if file.read(len(elf.MAGIC)) == elf.MAGIC else "lock"


def _lock_in(folder: Path) -> Path:
    return folder / layout.folders_in(folder).lockfiles / lock.FILE_NAME


def _read_lock(path: Path) -> Lock:
    if path.is_dir():
        path = _lock_in(path)
    return lock.parse(read_text(path), str(path))


def _compare_releases(first: Path, second: Path, context: Context) -> Comparison:
    with context.cache.scratch() as scratch:
        old = bundle.read(first / release.INPUTS, scratch / "old", whole=False).tree
        new = bundle.read(second / release.INPUTS, scratch / "new", whole=False).tree
    versions, changes = compare(old.lock, new.lock)
    already_named = {change.name for change in changes}
    in_source = changed("source", _abridged(old.compiled), _abridged(new.compiled))
    changes += [change for change in in_source if change.name not in already_named]
    changes += changed("file", _abridged(hash_tree(first)), _abridged(hash_tree(second)))
    return Comparison(versions, changes)


def _abridged(listing: Listing) -> Listing:
    """Short digests, without the signatures, which always differ, or a file manager's litter."""
    names = [name for name in listing if name not in release.SIGNATURES and not is_litter(name)]
    return {name: listing[name][:12] for name in names}
