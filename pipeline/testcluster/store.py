"""The control planes that we have built, kept in the shared cache: one for each release and toolchain."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.core import files
from pipeline.core.context import Cache
from pipeline.core.digests import Listing, digest_of, hash_tree
from pipeline.go.toolchain import Pin

AREA = "control-plane"

_RECORD = "record.json"


class Record(msgspec.Struct):
    kubernetes: str
    go: str
    programs: Listing


class Kept(NamedTuple):
    folder: Path
    record: Record


def place(cache: Cache, kubernetes: str, pin: Pin) -> Path:
    return cache.area(AREA) / digest_of([kubernetes, pin.h1])[-32:]


def keep(programs: Path, folder: Path, kubernetes: str, pin: Pin) -> None:
    """Moves a folder of programs into its place."""
    record = Record(kubernetes, pin.version, hash_tree(programs))
    (programs / _RECORD).write_bytes(msgspec.json.encode(record))
    files.replace_folder(programs, folder)


def open_if_whole(folder: Path, cache: Cache) -> Kept | None:
    """None unless each program is as it was built."""
    try:
        record = msgspec.json.decode((folder / _RECORD).read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    found = hash_tree(folder, memo=cache.memo(folder))
    del found[_RECORD]
    if found != record.programs:
        return None
    for name in found:
        # A cache that was saved in a zip comes back without its modes.
        if not (folder / name).stat().st_mode & 0o100:
            (folder / name).chmod(0o755)
    return Kept(folder, record)


def all_whole(cache: Cache) -> Iterator[Kept]:
    opened = (open_if_whole(record.parent, cache) for record in sorted(cache.root.glob(f"{AREA}/*/{_RECORD}")))
    return filter(None, opened)
