"""Tar files that are the same bytes everywhere, and safe reading of tar and zip files from strangers.

Nothing is compressed: zlib and zlib-ng give different bytes for the same input.
"""

import contextlib
import hashlib
import io
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pipeline.core import limits
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.files import is_inside

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_HINT = "get the file again from where it was published"


class Member(NamedTuple):
    """A file to pack; or with `link`, a symbolic link."""

    content: bytes | Path = b""
    executable: bool = False
    link: str = ""


def write_tar(target: IO[bytes], members: Mapping[str, Member], *, mtime: int = 0) -> None:
    """Sorted names, parents listed, fixed modes, owner 0 and one time."""
    folders = {str(parent) for name in members for parent in PurePosixPath(name).parents} - {"."}
    with tarfile.TarFile(fileobj=target, mode="w", format=tarfile.GNU_FORMAT, copybufsize=limits.MIB) as tar:
        for name in sorted(folders | members.keys()):
            entry = tarfile.TarInfo(name)
            entry.mtime = mtime
            entry.mode = 0o755
            member = members.get(name)
            if member is None:
                entry.type = tarfile.DIRTYPE
                tar.addfile(entry)
            elif member.link:
                entry.type = tarfile.SYMTYPE
                entry.linkname = member.link
                tar.addfile(entry)
            else:
                _add_file(tar, entry, member)


def _add_file(tar: tarfile.TarFile, entry: tarfile.TarInfo, member: Member) -> None:
    content = member.content
    file = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    with file:
        entry.mode = 0o755 if member.executable else 0o644
        entry.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        tar.addfile(entry, file)


class _Allowance:
    """Admits entries one by one, within the limits."""

    def __init__(self, archive: str, byte_limit: int) -> None:
        self._archive = archive
        self._byte_limit = byte_limit
        self._bytes = 0
        self._names: set[str] = set()

    def admit(self, name: str, size: int, *, regular: bool) -> None:
        self._bytes += size
        if not is_inside(name):
            problem = f"the entry {name!r} points outside its folder"
        elif not regular:
            problem = f"the entry {name!r} is a link or a device"
        elif name in self._names:
            problem = f"the entry {name!r} occurs twice"
        elif name.count("/") > limits.NESTING:
            problem = f"an entry is nested more than {limits.NESTING} deep"
        elif self._bytes > self._byte_limit:
            problem = f"it unpacks to more than {limits.human_size(self._byte_limit)}"
        elif len(self._names) >= limits.ARCHIVE_ENTRIES:
            problem = f"it holds more than {limits.ARCHIVE_ENTRIES:,} entries"
        else:
            self._names.add(name)
            return
        raise InputError(f"{self._archive} is refused: {problem}", hint=_HINT)


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Damage to an archive that is met inside the block becomes our error."""
    try:
        yield
    except _DAMAGE as error:
        raise VerificationError(f"{name} is truncated or damaged: {error}", hint=_HINT) from None


class _BoundedEntry(tarfile.TarInfo):
    """tarfile reads a long name or an extended header into memory, whatever size it claims."""

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        if self.type not in (tarfile.REGTYPE, tarfile.AREGTYPE) and self.size > 64 * limits.KIB:
            raise tarfile.ReadError("a header is too large")
        entry: tarfile.TarInfo = super()._proc_member(tar)  # type: ignore[misc]
        return entry


@contextlib.contextmanager
def open_tar(file: IO[bytes], name: str) -> Iterator[Iterator[tuple[str, IO[bytes]]]]:
    """The name and content of each file."""

    def entries(tar: tarfile.TarFile) -> Iterator[tuple[str, IO[bytes]]]:
        allowance = _Allowance(name, limits.ARCHIVE_BYTES)
        for entry in tar:
            allowance.admit(entry.name, entry.size, regular=entry.isreg() or entry.isdir())
            if content := tar.extractfile(entry):
                yield entry.name, content

    with reading(name), tarfile.TarFile(fileobj=file, tarinfo=_BoundedEntry) as tar:
        yield entries(tar)


def admitted(archive: zipfile.ZipFile, name: str, byte_limit: int) -> list[zipfile.ZipInfo]:
    """A zip's files. zipfile yields no more than an entry's declared size, so those sizes can be trusted."""
    allowance = _Allowance(name, byte_limit)
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    for entry in entries:
        allowance.admit(entry.filename, entry.file_size, regular=not stat.S_ISLNK(entry.external_attr >> 16))
        if entry.flag_bits & 1:
            raise zipfile.BadZipFile("it is encrypted")
    return entries


def read_entry(content: IO[bytes], name: str) -> bytes:
    """A small entry, whole."""
    data = content.read(limits.TEXT_BYTES + 1)
    if len(data) > limits.TEXT_BYTES:
        raise InputError(f"{name} is larger than {limits.human_size(limits.TEXT_BYTES)}", hint=_HINT)
    return data


def hash_entry(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := content.read(limits.MIB):
        digest.update(chunk)
    return digest.hexdigest()


def unpack_entry(content: IO[bytes], target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            shutil.copyfileobj(content, file, limits.MIB)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"two entries of the archive collide at {target.name}", hint=_HINT) from None
