"""What a release's two records say of its files, for verbs that use a release without verifying all of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.artifacts import checksums, release
from pipeline.core.digests import hash_files
from pipeline.core.text import read_bytes
from pipeline.signing import attestation

Claims = dict[str, dict[str, str]]
"""By the name of a record, the SHA-256 that it gives each file."""


def read(folder: Path) -> Claims:
    """Of the records that are there."""
    claims = {}
    if (folder / checksums.FILE_NAME).exists():
        claims[checksums.FILE_NAME] = checksums.read(folder / checksums.FILE_NAME).hashes
    if (folder / release.PROVENANCE).exists():
        data = read_bytes(folder / release.PROVENANCE)
        claims[release.PROVENANCE] = attestation.parse(data, release.PROVENANCE, attestation.PROVENANCE).hashes
    return claims


def contradictions(folder: Path, names: Sequence[str], claims: Claims) -> Iterator[str]:
    """Each of these files must be in every record, with its hash, so that no one record can vouch for it alone."""
    for name, digest in zip(names, hash_files([folder / name for name in names]), strict=True):
        for record, hashes in claims.items():
            if name not in hashes:
                yield f"{name} is not listed in {record}"
            elif hashes[name] != digest:
                yield f"{name} is not the file that {record} lists"
