"""Judging a release from its own files: no Go, no project, no network, and nothing in it is run.

1. Each file has its checksum, and none is unlisted.
2. SHA256SUMS and both attestations are signed by the key given.
3. The inputs match their own lock.
4. The provenance names these files and these inputs.
5. Each binary is what the lock says, and each SBOM what its binary says.
6. Each image holds those binaries.
7. If asked, the inputs build those binaries again.

Without 2, whoever can replace every file can pass the rest. Without 7, the builder is taken at its word.
"""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from pipeline.artifacts import bundle, checksums, release
from pipeline.core.context import Context
from pipeline.core.digests import hash_files
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.ownership import is_litter
from pipeline.core.report import Verdict, judge
from pipeline.core.text import read_bytes
from pipeline.project.lock import Lock
from pipeline.signing import attestation
from pipeline.stages.verify import rebuild
from pipeline.stages.verify.contents import Contents, naming


def verify_release(
    folder: Path, key: Path | None, rebuild_in: str | None, context: Context, *, suffix: str | None = None
) -> Iterator[Verdict]:
    """`rebuild_in` is the sandbox for a rebuild, if one is wanted. `suffix` is one that the version must have."""
    entries = sorted(folder.iterdir())
    plain = [path for path in entries if path.is_file() and not path.is_symlink()]
    litter = [path.name for path in plain if is_litter(path.name)]
    present = [path for path in plain if path.name not in litter]
    found = dict(zip((path.name for path in present), hash_files(present), strict=True))
    yield from _checksums(folder, found, [path.name for path in entries if path.name not in litter])
    yield from map(checksums.litter, litter)
    signatures = list(_signatures(folder, found, key))
    yield from signatures
    with context.cache.scratch() as scratch:
        try:
            inputs = bundle.read(folder / release.INPUTS, scratch / "inputs", whole=bool(rebuild_in))
        except (InputError, VerificationError) as error:
            yield Verdict("inputs", "failed", naming(release.INPUTS, error.reason))
            yield Verdict("contents", "not checked", "the provenance, binaries, SBOMs and images need whole inputs")
            return
        yield Verdict("inputs", "ok", f"{release.INPUTS} matches its own lock")
        if suffix:
            yield _suffix(inputs.tree.lock, suffix)
        contents = Contents(folder, found, inputs)
        yield from contents.verdicts(context)
        if not rebuild_in:
            yield Verdict("rebuild", "not checked", "pass --rebuild to build the binaries again from the inputs")
        elif any(verdict.failed for verdict in signatures):
            yield Verdict("rebuild", "not checked", "inputs that fail their signature are not compiled")
        else:
            yield from rebuild.rebuild(inputs.tree, contents.binaries, rebuild_in, _sandboxes_used(folder), context)


def _checksums(folder: Path, found: Mapping[str, str], entries: list[str]) -> Iterator[Verdict]:
    try:
        sums = checksums.read(folder / checksums.FILE_NAME)
    except InputError as error:
        yield Verdict("checksum", "failed", error.reason)
        return
    yield from checksums.compare(sums, found)
    # Only a plain file can be one of the records that SHA256SUMS does not list.
    records = found.keys() & {checksums.FILE_NAME, *release.SIGNATURES}
    yield from (checksums.unlisted(name) for name in entries if name not in sums.hashes and name not in records)


def _suffix(lock: Lock, wanted: str) -> Verdict:
    has = lock.source.suffix
    if has != lock.with_suffix(wanted).source.suffix:
        return Verdict("suffix", "failed", f"the release's suffix is {has or 'empty'}, and --suffix asks for {wanted}")
    return Verdict("suffix", "ok", f"the release's suffix is {has or 'empty'}")


def _signatures(folder: Path, found: Mapping[str, str], key_file: Path | None) -> Iterator[Verdict]:
    if not key_file:
        is_signed = not found.keys().isdisjoint(release.SIGNATURES)
        why = "pass the publisher's public key as --key" if is_signed else "this release is unsigned"
        yield Verdict("signature", "not checked", why)
        return
    from pipeline.signing import keys, signature

    key = keys.read_public_key(key_file)

    def provenance() -> str:
        signed = signature.signed_statement(folder / release.SIGNED_PROVENANCE, key)
        if signed != read_bytes(folder / release.PROVENANCE):
            raise VerificationError(f"{release.SIGNED_PROVENANCE} signs something other than this {release.PROVENANCE}")
        return f"{release.PROVENANCE} is signed by the key given"

    def run() -> str:
        name = release.SIGNED_RUN
        statement = attestation.parse(signature.signed_statement(folder / name, key), name, attestation.RUN)
        if statement.hashes != {checksums.FILE_NAME: found.get(checksums.FILE_NAME)}:
            raise VerificationError(f"{name} is about another {checksums.FILE_NAME}")
        return f"{name} is about this release, and signed by the key given; {attestation.describe_source(statement)}"

    yield signature.judge_file(folder / checksums.FILE_NAME, key)
    yield judge("signature", provenance)
    yield judge("signature", run)


def _sandboxes_used(folder: Path) -> set[str]:
    """Only to prefer another, so the claim needs no checking."""
    from pipeline.signing import signature

    with contextlib.suppress(InputError, VerificationError):
        return attestation.sandboxes(signature.unchecked_statement(folder / release.SIGNED_RUN))
    return set()
