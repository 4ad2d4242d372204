"""Digests of values, files and trees. A tree's digest is the SHA-256 of its listing, in `sha256sum` form."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.core.files import walk, write_atomically

Listing = dict[str, str]
"""Relative POSIX path to SHA-256, in hex."""

NOT_A_FILE = "0" * 64
_CHUNK = 1 << 18
_SECOND_NS = 1_000_000_000
_Memo = dict[str, tuple[int, int, int, int, str]]  # each file's signature, then its hash


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(value: object) -> str:
    """A digest of a value's meaning: the order of keys plays no part."""
    return "sha256:" + sha256(json.dumps(msgspec.to_builtins(value), sort_keys=True).encode())


def hash_file(path: Path | str, algorithm: str = "sha256") -> str:
    digest = hashlib.new(algorithm)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        while chunk := os.read(descriptor, _CHUNK):
            digest.update(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest()


def hash_files(paths: Sequence[Path], algorithm: str = "sha256") -> list[str]:
    """For large files: hashlib lets go of the GIL, so threads use every core."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda path: hash_file(path, algorithm), paths))


def hash_tree(root: Path, *, skip: Collection[str] = (), memo: Path | None = None) -> Listing:
    """The listing of a tree. With `memo`, a file whose size, mtime, ctime and inode are as before is not read."""
    known = _read_memo(memo) if memo else {}
    remembered: _Memo = {}
    listing = {}
    started = time.time_ns()
    for name, status in walk(root, skip):
        if not stat.S_ISREG(status.st_mode):
            listing[name] = NOT_A_FILE
            continue
        signature = _signature(status)
        entry = known.get(name)
        if entry and entry[:4] == signature:
            listing[name] = entry[4]
            remembered[name] = entry
            continue
        listing[name] = hash_file(f"{root}/{name}")
        if memo and _settled(status.st_ctime_ns, started):
            remembered[name] = (*signature, listing[name])
    if memo and remembered != known:
        write_atomically(memo, msgspec.msgpack.encode(remembered))
    return listing


def remember(tree: Path, listing: Listing, memo: Path, *, prefix: str = "") -> None:
    """Starts a memo from the listing of a tree that was just hashed, and that nobody else can have written since.

    `prefix` is the folder that the tree will be in the one that `memo` is for. Renaming a folder keeps its files'
    signatures.
    """
    now = time.time_ns()
    remembered: _Memo = {}
    for name, status in walk(tree):
        if stat.S_ISREG(status.st_mode) and _settled(status.st_ctime_ns, now):
            remembered[prefix + name] = (*_signature(status), listing[name])
    write_atomically(memo, msgspec.msgpack.encode(remembered))


def _signature(status: os.stat_result) -> tuple[int, int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _settled(changed_ns: int, now_ns: int) -> bool:
    """Whether a further edit must move ctime, which ticks coarsely: in whole seconds on some file systems."""
    has_fine_ticks = changed_ns % _SECOND_NS != 0
    longest_tick = _SECOND_NS // 20 if has_fine_ticks else 2 * _SECOND_NS
    return now_ns - changed_ns > longest_tick


def _read_memo(memo: Path) -> _Memo:
    try:
        return msgspec.msgpack.decode(memo.read_bytes(), type=_Memo)
    except (OSError, msgspec.DecodeError):
        return {}


def format_listing(listing: Mapping[str, str], prefix: str = "") -> bytes:
    """A line for each file, with `prefix` before its name."""
    # Code point order is the byte order of UTF-8, which is what Go sorts by.
    lines = [f"{listing[name]}  {prefix}{name}\n" for name in sorted(listing)]
    return "".join(lines).encode(errors="surrogateescape")


def parse_listing(data: bytes) -> Listing:
    """The inverse of `format_listing`. It trusts its input: compare the result's digest with a trusted one."""
    return {line[66:]: line[:64] for line in data.decode(errors="surrogateescape").split("\n") if line}


def tree_digest(listing: Mapping[str, str]) -> str:
    return "sha256:" + sha256(format_listing(listing))


def below(listing: Mapping[str, str], folder: str) -> Listing:
    """The listing of one folder of a tree."""
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): digest for name, digest in listing.items() if name.startswith(prefix)}


class Difference(NamedTuple):
    path: str
    kind: str  # changed, added or missing

    def __str__(self) -> str:
        return f"{self.path} ({self.kind})"


def differences(expected: Mapping[str, object], found: Mapping[str, object]) -> list[Difference]:
    if expected == found:
        return []
    changes = [Difference(name, "missing") for name in expected.keys() - found.keys()]
    changes += [Difference(name, "added") for name in found.keys() - expected.keys()]
    changes += [Difference(name, "changed") for name in expected.keys() & found.keys() if expected[name] != found[name]]
    return sorted(changes)
