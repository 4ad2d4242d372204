"""Files and folders that are whole or absent, whenever the process dies."""

import contextlib
import fcntl
import os
import re
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from pipeline.core import ownership

SCRATCH_NAME = r"\.partial-[0-9a-f]{12}"


@contextlib.contextmanager
def locked(folder: Path, *, shared: bool = False, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Holds a lock on the folder itself: there is no lock file, and the kernel lets go when we die."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                waiting()
            fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A temporary folder in `parent`. Those that killed runs left there are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / f".partial-{os.urandom(6).hex()}"
    folder.mkdir()
    # A sweeper can take the new folder for an abandoned one until it is locked.
    with contextlib.ExitStack() as held:
        with contextlib.suppress(FileNotFoundError):
            held.enter_context(locked(folder))
        if not folder.exists():
            yield held.enter_context(scratch(parent))
            return
        held.callback(remove, folder)
        sweep(parent)
        yield folder


def sweep(parent: Path) -> None:
    """Removes the scratch folders in `parent` that no live process holds."""
    for folder in parent.glob(".partial-*"):
        if not re.fullmatch(SCRATCH_NAME, folder.name):
            continue
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)
            finally:
                os.close(descriptor)


def remove(path: Path) -> None:
    """Removes a file or a tree, even one that Go made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


@contextlib.contextmanager
def replacing(path: Path, *, executable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without error."""
    _require_plain_files([path])
    with scratch(path.parent) as folder:
        with (folder / "file").open("wb") as file:
            yield file
        if executable:
            (folder / "file").chmod(0o755)
        (folder / "file").replace(path)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_together(contents: Mapping[Path, bytes]) -> list[Path]:
    """Writes every changed file aside before renaming any, in order, so a full disk changes nothing."""
    changed = {path: data for path, data in contents.items() if not path.is_file() or path.read_bytes() != data}
    _require_plain_files(changed)
    with contextlib.ExitStack() as stack:
        staged = {path: stack.enter_context(scratch(path.parent)) / "file" for path in changed}
        for path, temporary in staged.items():
            with temporary.open("wb") as file:
                file.write(changed[path])
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        for path, temporary in staged.items():
            temporary.replace(path)
    return list(changed)


def _require_plain_files(paths: Iterable[Path]) -> None:
    """A rename would put our file in the place of a link, and the link would be lost."""
    ownership.refuse(filter(ownership.is_no_plain_file, paths), "put a plain file in its place")


def replace_folder(new: Path, target: Path) -> None:
    """Puts the folder `new` at `target`, which is at every moment the old tree, absent, or the new tree."""
    with scratch(target.parent) as trash:
        if target.exists():
            target.rename(trash / "old")
        new.rename(target)


def is_inside(name: str) -> bool:
    """Whether a relative POSIX path from untrusted input stays in its folder, and is in its plainest form."""
    return "\0" not in name and "\\" not in name and all(part not in ("", ".", "..") for part in name.split("/"))


def walk(root: Path, skip: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Everything but folders below `root`, by relative POSIX path. Links and the folders in `skip` are not entered."""
    pending = [(str(root), "")] if root.is_dir() else []
    while pending:
        folder, prefix = pending.pop()
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)
                elif prefix + entry.name not in skip:
                    pending.append((entry.path, f"{prefix}{entry.name}/"))
