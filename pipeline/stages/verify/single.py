"""Judging one file of a release, by the SHA256SUMS and the signature beside it."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.artifacts import checksums, release
from pipeline.artifacts.checksums import Checksums
from pipeline.building import claims
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import listed
from pipeline.stages.verify.request import signature_beside


def verify_file(path: Path, key: Path | None) -> Iterator[Verdict]:
    sums_file = path.with_name(checksums.FILE_NAME)
    if path.name in release.SIGNATURES:
        raise InputError(f"{path.name} is a signature", hint="name the file that you want checked, or the folder")
    if not sums_file.is_file():
        hint = f"download the release's {checksums.FILE_NAME} and {release.SIGNED_SUMS} beside it; or name its folder"
        raise InputError(f"there is no {checksums.FILE_NAME} beside {path.name}", hint=hint)
    sums = checksums.read(sums_file)
    yield _checksum(path, sums)
    unsigned = Verdict(
        "signature", "not checked", f"there is no {release.SIGNED_SUMS} beside it, so anyone may have made it"
    )
    yield from list(signature_beside(sums_file, key)) or [unsigned]
    if path.with_name(release.PROVENANCE).exists() and path.name != release.PROVENANCE:
        yield judge("provenance", lambda: _provenance(path))
    rest = "its lock, SBOMs, image and attestations, and a rebuild, need the whole release: name its folder"
    yield Verdict("contents", "not checked", f"only {path.name} was checked; {rest}")


def _checksum(path: Path, sums: Checksums) -> Verdict:
    digest = hash_file(path, sums.algorithm)
    if path.name in sums.hashes:
        (verdict,) = checksums.compare(sums._replace(hashes={path.name: sums.hashes[path.name]}), {path.name: digest})
        return verdict
    # A browser renames a second download, and users drop the platform from a binary's name.
    same = [name for name, listed_digest in sums.hashes.items() if listed_digest == digest]
    detail = f"hint: it has the hash of {listed(same)}; give it that name" if same else ""
    return Verdict("checksum", "failed", checksums.unlisted(path.name).message, detail)


def _provenance(path: Path) -> str:
    """The provenance is itself covered by SHA256SUMS, and so by its signature."""
    recorded = claims.read(path.parent)
    faults = [
        *claims.contradictions(path.parent, [release.PROVENANCE], {checksums.FILE_NAME: recorded[checksums.FILE_NAME]}),
        *claims.contradictions(path.parent, [path.name], {release.PROVENANCE: recorded[release.PROVENANCE]}),
    ]
    if faults:
        raise VerificationError(faults[0])
    return f"{release.PROVENANCE} names {path.name} with this hash"
