"""dist/: the binaries, their SHA256SUMS, and build.json, which says what they were built from and where."""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from pipeline.artifacts import checksums
from pipeline.artifacts.checksums import Checksums
from pipeline.core import files, limits, ownership
from pipeline.core.digests import differences, hash_file
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import listed, read_bytes
from pipeline.go import elf, versions
from pipeline.go.compiler import PLATFORMS
from pipeline.project.layout import elsewhere
from pipeline.project.recipe import PROGRAM_NAME

RECORD = "build.json"
NAME = rf"linux-[a-z0-9]+/{PROGRAM_NAME}"
"""Of a binary, within the folder."""

_ELSEWHERE = f"{elsewhere('dist')}, or for one build with --output"


class Binary(Struct, frozen=True):
    sha256: str
    sandbox: str
    isolation: str
    toolchain: str  # its h1


class Dist(Struct):
    inputs: str
    suffix: Annotated[str, Meta(pattern=rf"^({versions.PRERELEASE})?\Z")]
    binaries: dict[Annotated[str, Meta(pattern=rf"^{NAME}\Z")], Binary] = {}

    @property
    def hashes(self) -> dict[str, str]:
        return {name: binary.sha256 for name, binary in self.binaries.items()}


def name_of(platform: str, program: str) -> str:
    return f"{platform.replace('/', '-')}/{program}"


def names_of(platforms: Iterable[str], programs: Collection[str]) -> list[str]:
    """The binary of each program for each platform, once."""
    return [name_of(platform, program) for platform in dict.fromkeys(platforms) for program in programs]


def split_name(name: str) -> tuple[str, str]:
    """The platform and the program."""
    folder, _, program = name.partition("/")
    return folder.replace("-", "/"), program


def read(folder: Path) -> Dist:
    if not (folder / RECORD).exists():
        raise InputError(f"{folder} holds no build: there is no {RECORD} in it", hint="run `schedforge build`")
    return parse_json(read_bytes(folder / RECORD), Dist, str(folder / RECORD), "run `schedforge build`")


def read_if_usable(folder: Path) -> Dist | None:
    try:
        return read(folder)
    except InputError:
        return None


def platforms_of(names: Iterable[str]) -> list[str]:
    """Those that we build for, among the platforms of these binaries."""
    named = {split_name(name)[0] for name in names}
    return [platform for platform in PLATFORMS if platform in named]


def present(folder: Path, programs: Collection[str]) -> list[str]:
    """The binaries of these programs that are in the folder, whatever its records say."""
    return [name for name in names_of(PLATFORMS, programs) if (folder / name).is_file()]


def disagreements(record: Dist, sums: Checksums) -> Iterator[str]:
    """build.json and SHA256SUMS say the same twice, so that an edit to one of them shows."""
    if record.inputs != sums.inputs:
        yield f"{RECORD} and {checksums.FILE_NAME} name different inputs"
    differing = [change.path for change in differences(sums.hashes, record.hashes)]
    if differing:
        yield f"{RECORD} and {checksums.FILE_NAME} disagree on {listed(differing)}"


def read_if_consistent(folder: Path) -> Dist | None:
    """The record, if SHA256SUMS says the same."""
    record, sums = read_if_usable(folder), _sums_if_usable(folder)
    if record and sums and not any(disagreements(record, sums)):
        return record
    return None


def _sums_if_usable(folder: Path) -> Checksums | None:
    try:
        return checksums.read(folder / checksums.FILE_NAME)
    except InputError:
        return None


def require_room(folder: Path, names: Iterable[str]) -> None:
    """Refuses to write these binaries and their records over anything else. Other files in the folder are left be."""
    signs = {RECORD: _is_our_record, checksums.FILE_NAME: _is_our_checksum_file} | dict.fromkeys(names, _is_our_binary)
    in_the_way = [path for name in signs for path in ownership.blocking_file(folder.parent, f"{folder.name}/{name}")]
    ownership.refuse(in_the_way, _ELSEWHERE)
    # An empty file holds nothing to lose.
    filled = [name for name in signs if (folder / name).exists() and (folder / name).stat().st_size]
    ownership.refuse([folder / name for name in filled if not signs[name](folder / name)], _ELSEWHERE)


def _is_our_record(path: Path) -> bool:
    """Whole, or cut short or edited beside our checksums."""
    if read_if_usable(path.parent):
        return True
    start = _start_of(path)
    resembles_ours = b'{\n  "binaries"'.startswith(start) or b'"binaries"' in start
    return resembles_ours and checksums.names_inputs(path.with_name(checksums.FILE_NAME))


def _is_our_checksum_file(path: Path) -> bool:
    """With our header; or made again by hand, for nothing but the binaries beside our record."""
    if _start_of(path).startswith(b"# inputs") or checksums.names_inputs(path):
        return True
    sums = _sums_if_usable(path.parent)
    lists_only_binaries = sums and all(re.fullmatch(NAME, name) for name in sums.hashes)
    return bool(lists_only_binaries and read_if_usable(path.parent))


def _is_our_binary(path: Path) -> bool:
    """By its build id, which stands near the start, and so is there in one that was damaged or cut short."""
    start = _start_of(path)
    return start.startswith(elf.MAGIC) and b"Go\0\0schedforge," in start


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64 * limits.KIB)


def write(folder: Path, dist: Dist) -> None:
    """Binaries of the record that this one replaces are removed first, so that none is left unlisted."""
    if earlier := read_if_usable(folder):
        for name in earlier.binaries.keys() - dist.binaries.keys():
            is_plain = (folder / name).is_file() and not any(ownership.blocking_file(folder, name))
            if is_plain and _is_our_binary(folder / name):
                (folder / name).unlink()
    sums = checksums.dump(dist.hashes, dist.inputs)
    files.write_together({folder / checksums.FILE_NAME: sums, folder / RECORD: dump_json(dist)})


def _read_job(folder: Path) -> Dist:
    record = read(folder)
    for fault in disagreements(record, checksums.read(folder / checksums.FILE_NAME)):
        raise VerificationError(f"in {folder}, {fault}", hint="copy that folder again")
    return record


def merge(sources: Sequence[Path], target: Path) -> Dist:
    """Joins what other jobs built. What `target` holds stays if it has the same inputs."""
    records = {source: _read_job(source) for source in sources}
    first = records[sources[0]]
    merged = Dist(first.inputs, first.suffix)
    own = read_if_consistent(target)
    if own and own.inputs == merged.inputs:
        records = {target: own} | records
    origins: dict[str, Path] = {}
    for source, record in records.items():
        if record.inputs != merged.inputs:
            raise VerificationError(
                f"{source} was built from the inputs {record.inputs}, and {sources[0]} from {merged.inputs}",
                hint="build every platform from one commit, with one --suffix",
            )
        for name, binary in record.binaries.items():
            if not (source / name).is_file() or hash_file(source / name) != binary.sha256:
                raise VerificationError(f"{source / name} is not what its job built", hint="copy that folder again")
            if merged.binaries.setdefault(name, binary).sha256 != binary.sha256:
                raise VerificationError(
                    f"{origins[name] / name} and {source / name} differ, though their inputs are the same",
                    hint="run `schedforge diff` on the two",
                )
            origins.setdefault(name, source)
    require_room(target, origins)
    for name, source in origins.items():
        with files.replacing(target / name, executable=True) as copy, (source / name).open("rb") as original:
            shutil.copyfileobj(original, copy)
    write(target, merged)
    return merged
