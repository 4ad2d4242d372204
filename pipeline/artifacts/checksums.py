"""Checksum files: GNU, BSD and OpenSSL lines, or one bare hash, in SHA-256 or SHA-512.

A damaged line, a name outside the folder, two hashes for one name, or no entry at all refuses the whole file.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core.digests import format_listing, hash_files
from pipeline.core.errors import InputError
from pipeline.core.files import is_inside
from pipeline.core.report import Verdict
from pipeline.core.text import read_text

FILE_NAME = "SHA256SUMS"

_ALGORITHMS = {64: "sha256", 128: "sha512"}
_GNU = re.compile(r"(?P<hash>[0-9a-fA-F]++)(?:[ \t]++\*?(?P<name>.+))?")
_TAGGED = re.compile(r"(?i:SHA2?-?(?P<bits>256|512)) ?\((?P<name>.+)\) ?= ?(?P<hash>[0-9a-fA-F]+)")
_INPUTS = re.compile(r"^# inputs (sha256:[0-9a-f]{64})\s*$", re.MULTILINE)
_HINT = "get the checksum file again from where it was published"


class Checksums(NamedTuple):
    algorithm: str
    hashes: dict[str, str]
    inputs: str | None  # in our own files, the digest of what the binaries were built from


def dump(hashes: Mapping[str, str], inputs: str | None = None) -> bytes:
    header = f"# inputs {inputs}\n" if inputs else ""
    return header.encode() + format_listing(hashes)


def read(path: Path) -> Checksums:
    return parse(read_text(path), path.name)


def is_named_as_one(name: str) -> bool:
    return bool(re.search(r"(?i)sums?\b|\.sha(256|512)", name))


def names_inputs(path: Path) -> bool:
    """Whether a file is one that `build` wrote, however damaged."""
    try:
        return bool(_INPUTS.search(read_text(path)))
    except InputError:
        return False


def parse(text: str, file_name: str) -> Checksums:
    hashes: dict[str, str] = {}
    length = 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        try:
            name, digest = _entry(line, file_name)
            length = length or len(digest)
            if len(digest) != length:
                raise ValueError("SHA-256 and SHA-512 are mixed")
            if hashes.setdefault(name, digest) != digest:
                raise ValueError(f"a second, different hash for {name}")
        except ValueError as error:
            raise InputError(f"{file_name}:{number}: {error}", hint=_HINT) from None
    if not hashes:
        raise InputError(f"{file_name} lists no file, so it proves nothing", hint=_HINT)
    inputs = _INPUTS.search(text)
    return Checksums(_ALGORITHMS[length], hashes, inputs[1] if inputs else None)


def _entry(line: str, file_name: str) -> tuple[str, str]:
    match = _TAGGED.fullmatch(line) or _GNU.fullmatch(line)
    if not match:
        is_page = line.startswith("<") and not line.startswith("<<<<<<<")
        raise ValueError("this is a web page, not a checksum list" if is_page else "this is not a checksum line")
    digest = match["hash"].lower()
    bits = match.groupdict().get("bits")
    if len(digest) not in _ALGORITHMS or (bits and int(bits) != 4 * len(digest)):
        raise ValueError(f"a hash of {len(digest)} digits is neither SHA-256 nor SHA-512, or is cut off")
    name = match["name"]
    if name in (None, "-"):
        name, extensions = re.subn(r"(?i)\.sha(256|512)(sum)?$", "", file_name)
        if not extensions:
            raise ValueError("a hash without a name needs a file called NAME.sha256")
    name = re.sub(r"^(\./)+", "", name)
    if not is_inside(name) or not name.isprintable():
        raise ValueError(f"{name!r} is not a plain path inside the checksum file's folder")
    return name, digest


def hash_listed(checksums: Checksums, folder: Path) -> dict[str, str]:
    """The hash of each listed file that is there. A link that leaves the folder counts as missing."""
    root = folder.resolve()
    paths = {name: root / name for name in checksums.hashes}
    present = {name: path for name, path in paths.items() if path.is_file() and path.resolve().is_relative_to(root)}
    return dict(zip(present, hash_files(list(present.values()), checksums.algorithm), strict=True))


def compare(checksums: Checksums, found: Mapping[str, str]) -> list[Verdict]:
    """One verdict for each file that is listed."""
    verdicts = []
    for name, expected in checksums.hashes.items():
        if name not in found:
            verdicts.append(Verdict("checksum", "failed", f"{name} is missing"))
        elif found[name] != expected:
            message = f"{name} has the hash {found[name][:16]}…, not {expected[:16]}…"
            verdicts.append(Verdict("checksum", "failed", message))
        else:
            verdicts.append(Verdict("checksum", "ok", name))
    return verdicts


def litter(name: str) -> Verdict:
    return Verdict("checksum", "not checked", f"{name} was left by a file manager, and is no part of what was built")


def unlisted(name: str) -> Verdict:
    return Verdict("checksum", "failed", f"{name} is not listed in {FILE_NAME}")
