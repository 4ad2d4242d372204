"""The Go vulnerability database: at a URL, or in a folder or zip, indexed or as plain OSV files."""

import contextlib
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from pipeline.core import archive, environment, limits
from pipeline.core.documents import parse_json
from pipeline.core.errors import InputError
from pipeline.core.text import read_bytes, redact
from pipeline.vulnerabilities import osv
from pipeline.vulnerabilities.osv import Advisory

_DEFAULT = "https://vuln.go.dev"
_WEB = ("http://", "https://")
_GZIP_MAGIC = b"\x1f\x8b"
_MODULES = "index/modules.json"
_HINT = "give --db the database's URL, its vulndb.zip, or a folder of it"


class Database(NamedTuple):
    modified: datetime
    advisories: list[Advisory]
    raw: dict[str, bytes]  # by id


class _Named(Struct):
    id: str
    aliases: list[str] | None = None

    @property
    def names(self) -> set[str]:
        return {name.upper() for name in (self.id, *(self.aliases or ()))}


class _Module(Struct):
    path: str
    vulns: list[_Named]


class _Meta(Struct):
    modified: datetime


class _Files(NamedTuple):
    read: Callable[[list[str]], Iterator[bytes]]
    plain: list[str] | None  # the entries of a database that has no index
    stored: Collection[str] = ()  # the ids of the entries beside an index, where they can be listed


def locate(named: str | None, environ: Mapping[str, str]) -> str:
    return named or environment.setting(environ, "GOVULNDB") or _DEFAULT


def load(location: str, modules: Collection[str], names: Collection[str], environ: Mapping[str, str]) -> Database:
    """The advisories about these modules, and those that go by any of these upper-case names."""
    label = redact(location)
    with _opened(location, environ) as files:
        if files.plain is None:
            entries, modified = _consult_index(files, modules, names, label)
        else:
            entries, modified = files.plain, None
        raw, advisories = {}, []
        for name, data in zip(entries, files.read(entries), strict=True):
            advisory = osv.parse(data, f"{name} in {label}")
            modified = max(modified or advisory.modified, advisory.modified)
            if not advisory.modules.isdisjoint(modules) or not advisory.names.isdisjoint(names):
                raw[advisory.id] = data
                advisories.append(advisory)
    if modified is None:
        raise InputError(f"the vulnerability database {label} is empty", hint=_HINT)
    return Database(modified, sorted(advisories, key=lambda advisory: advisory.id), raw)


def _consult_index(
    files: _Files, modules: Collection[str], names: Collection[str], label: str
) -> tuple[list[str], datetime | None]:
    """The entries to read, and when the database last changed, which is None for an empty one."""
    meta, listing = files.read(["index/db.json", _MODULES])
    index = parse_json(listing, list[_Module], f"{_MODULES} in {label}")
    ids = {entry.id for module in index if module.path in modules for entry in module.vulns}
    # An index that lacks an entry must not hide it.
    ids |= set(files.stored) - {entry.id for module in index for entry in module.vulns}
    if names:
        every = parse_json(next(files.read(["index/vulns.json"])), list[_Named], f"index/vulns.json in {label}")
        ids |= {entry.id for entry in every if not entry.names.isdisjoint(names)}
    malformed = [name for name in ids if not osv.is_id(name)]
    if malformed:
        raise InputError(f"the index of {label} has the malformed id {malformed[0]!r}", hint=_HINT)
    modified = parse_json(meta, _Meta, f"index/db.json in {label}").modified
    return [f"ID/{name}.json" for name in sorted(ids)], modified if index else None


@contextlib.contextmanager
def _opened(location: str, environ: Mapping[str, str]) -> Iterator[_Files]:
    if location.startswith(_WEB):
        yield _Files(_remote(location.rstrip("/"), environ), None)
        return
    path = _local_path(location)
    if path.is_dir():
        plain = None if (path / _MODULES).exists() else sorted(entry.name for entry in path.glob("*.json"))
        stored = [entry.stem for entry in path.glob("ID/*.json") if osv.is_id(entry.stem)]
        yield _Files(lambda names: (read_bytes(path / name) for name in names), plain, stored)
    else:
        with archive.reading(path.name), zipfile.ZipFile(path) as packed:
            yield _zipped(packed, path.name)


def require_present(location: str) -> None:
    """Of a folder or a zip. A server is not asked."""
    if not location.startswith(_WEB):
        _local_path(location)


def _local_path(location: str) -> Path:
    name = unquote(urlsplit(location).path) if location.startswith("file://") else location
    path = Path(name)
    if not name or not (path.is_dir() or path.is_file()):
        raise InputError(f"there is no vulnerability database at {name or location}", hint=_HINT)
    return path


def _zipped(packed: zipfile.ZipFile, label: str) -> _Files:
    present = {entry.filename for entry in archive.admitted(packed, label, limits.DATABASE_BYTES)}
    # A zip of the database's folder has that folder's name before each entry.
    indexed = [name.removesuffix(_MODULES) for name in present if name.endswith(_MODULES)]
    prefix = min(indexed, key=len, default="")

    def read(names: list[str]) -> Iterator[bytes]:
        for name in (prefix + name for name in names):
            if name not in present:
                raise InputError(f"{label} lacks {name}", hint=_HINT)
            with packed.open(name) as content:
                yield archive.read_entry(content, name)

    if indexed:
        entries = (name.removeprefix(f"{prefix}ID/").removesuffix(".json") for name in present if "ID/" in name)
        return _Files(read, None, list(filter(osv.is_id, entries)))
    return _Files(read, sorted(name for name in present if name.endswith(".json")))


def _remote(url: str, environ: Mapping[str, str]) -> Callable[[list[str]], Iterator[bytes]]:
    from pipeline.core.http import Client, HttpError, basic_login, in_parallel

    url, login = basic_login(url)
    client = Client(environ, lambda target: login if target.startswith(f"{url}/") else None)

    def get(name: str) -> bytes:
        try:
            packed = client.get(f"{url}/{name}.gz", limits.TEXT_BYTES)
        except HttpError as error:
            if error.status != 404:
                raise
            return client.get(f"{url}/{name}", limits.TEXT_BYTES)  # a mirror of the zip has no .gz files
        if not packed.startswith(_GZIP_MAGIC):
            return packed  # the server sent it with Content-Encoding, and it is already unpacked
        try:
            return zlib.decompressobj(wbits=31).decompress(packed, limits.TEXT_BYTES)
        except zlib.error as error:
            raise InputError(f"{name}.gz in {url} is damaged: {error}", hint=_HINT) from None

    return lambda names: iter(in_parallel(get, names))
