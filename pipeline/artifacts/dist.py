"""dist/: the binaries, their SHA256SUMS, and build.json, which says what they were built from and where."""

import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from pipeline.artifacts import checksums
from pipeline.core import files
from pipeline.core.digests import hash_file
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import read_bytes
from pipeline.project.recipe import PROGRAM_NAME

RECORD = "build.json"


class Binary(Struct, frozen=True):
    sha256: str
    sandbox: str
    isolation: str
    toolchain: str  # its h1


class Dist(Struct):
    inputs: str
    suffix: str
    binaries: dict[Annotated[str, Meta(pattern=rf"^linux-[a-z0-9]+/{PROGRAM_NAME}\Z")], Binary] = {}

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


def write(folder: Path, dist: Dist) -> None:
    """Binaries of the record that this one replaces are removed first, so that none is left unlisted."""
    if earlier := read_if_usable(folder):
        for name in earlier.binaries.keys() - dist.binaries.keys():
            (folder / name).unlink(missing_ok=True)
    sums = checksums.dump(dist.hashes, dist.inputs)
    files.write_together({folder / checksums.FILE_NAME: sums, folder / RECORD: dump_json(dist)})


def merge(sources: Sequence[Path], target: Path) -> Dist:
    """Joins what other jobs built. What `target` holds stays if it has the same inputs."""
    records = {source: read(source) for source in sources}
    first = records[sources[0]]
    merged = Dist(first.inputs, first.suffix)
    own = read_if_usable(target)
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
    for name, source in origins.items():
        with files.replacing(target / name, executable=True) as copy, (source / name).open("rb") as original:
            shutil.copyfileobj(original, copy)
    write(target, merged)
    return merged
