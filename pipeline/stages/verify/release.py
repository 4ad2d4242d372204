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
from functools import partial
from pathlib import Path

from pipeline.artifacts import bundle, checksums, dist, release
from pipeline.artifacts.bundle import Bundle
from pipeline.building import inspection
from pipeline.core.context import Context
from pipeline.core.digests import differences, hash_file, hash_files
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import counted, listed, read_bytes
from pipeline.go import buildinfo
from pipeline.go.compiler import PLATFORMS
from pipeline.oci import image
from pipeline.project.lock import Lock
from pipeline.sbom.claims import claims
from pipeline.sbom.components import components
from pipeline.signing import attestation
from pipeline.stages.verify import rebuild


def verify_release(folder: Path, key: Path | None, rebuild_in: str | None, context: Context) -> Iterator[Verdict]:
    present = sorted(path for path in folder.iterdir() if path.is_file() and not path.is_symlink())
    found = dict(zip((path.name for path in present), hash_files(present), strict=True))
    verdicts = list(_checksums(folder, found))
    verdicts += _signatures(folder, found, key)
    yield from verdicts
    with context.cache.scratch() as scratch:
        try:
            inputs = bundle.read(folder / release.INPUTS, scratch / "inputs", whole=bool(rebuild_in))
        except (InputError, VerificationError) as error:
            yield Verdict("inputs", "failed", _naming(release.INPUTS, error.reason))
            yield Verdict("contents", "not checked", "the provenance, binaries, SBOMs and images need whole inputs")
            return
        yield Verdict("inputs", "ok", f"{release.INPUTS} matches its own lock")
        binaries = {
            name: folder / release.binary(name)
            for name in (
                dist.name_of(platform, program) for platform in PLATFORMS for program in inputs.tree.lock.program
            )
            if release.binary(name) in found
        }
        for verdict in _contents(folder, found, binaries, inputs, context):
            verdicts.append(verdict)
            yield verdict
        if not rebuild_in:
            yield Verdict("rebuild", "not checked", "pass --rebuild to build the binaries again from the inputs")
        elif any(verdict.failed for verdict in verdicts if verdict.check == "signature"):
            yield Verdict("rebuild", "not checked", "inputs that fail their signature are not compiled")
        else:
            yield from rebuild.rebuild(inputs.tree, binaries, rebuild_in, _sandboxes_used(folder), context)


def _naming(name: str, reason: str) -> str:
    return reason if name in reason else f"{name}: {reason}"


def _checksums(folder: Path, found: Mapping[str, str]) -> Iterator[Verdict]:
    try:
        sums = checksums.read(folder / checksums.FILE_NAME)
    except InputError as error:
        yield Verdict("checksum", "failed", error.reason)
        return
    yield from checksums.compare(sums, found)
    for name in sorted(
        {path.name for path in folder.iterdir()} - {*sums.hashes, checksums.FILE_NAME, *release.SIGNATURES}
    ):
        yield checksums.unlisted(name)


def _signatures(folder: Path, found: Mapping[str, str], key_file: Path | None) -> Iterator[Verdict]:
    if not key_file:
        why = "pass the publisher's public key as --key" if release.SIGNED_SUMS in found else "this release is unsigned"
        yield Verdict("signature", "not checked", why)
        return
    from pipeline.signing import keys, signature

    key = keys.read_public_key(key_file)

    def provenance() -> str:
        if signature.signed_statement(folder / release.SIGNED_PROVENANCE, key) != read_bytes(
            folder / release.PROVENANCE
        ):
            raise VerificationError(f"{release.SIGNED_PROVENANCE} signs something other than this {release.PROVENANCE}")
        return f"{release.PROVENANCE} is signed by the key given"

    def run() -> str:
        signed = signature.signed_statement(folder / release.SIGNED_RUN, key)
        if attestation.parse(signed, release.SIGNED_RUN, attestation.RUN).hashes != {
            checksums.FILE_NAME: found.get(checksums.FILE_NAME)
        }:
            raise VerificationError(f"{release.SIGNED_RUN} is about another {checksums.FILE_NAME}")
        return f"{release.SIGNED_RUN} is about this release, and signed by the key given"

    yield from (
        signature.judge_file(folder / checksums.FILE_NAME, key),
        judge("signature", provenance),
        judge("signature", run),
    )


def _contents(
    folder: Path, found: Mapping[str, str], binaries: Mapping[str, Path], inputs: Bundle, context: Context
) -> Iterator[Verdict]:
    lock = inputs.tree.lock
    yield judge("provenance", lambda: _provenance(folder, found, binaries, inputs))
    for name, path in binaries.items():
        yield (verdict := inspection.against_lock(path, name, inputs.tree, path.name))
        for document in (release.cyclonedx(name), release.spdx(name)):
            if verdict.failed:
                yield Verdict("sbom", "not checked", f"{document} describes a binary that is not as locked")
            else:
                yield judge("sbom", partial(_sbom, folder / document, path, found[path.name], lock))
    for program in lock.program:
        yield judge("image", partial(_image, folder, program, found, inputs, context))


def _provenance(folder: Path, found: Mapping[str, str], binaries: Mapping[str, Path], inputs: Bundle) -> str:
    name = release.PROVENANCE
    statement = attestation.parse(read_bytes(folder / name), name, attestation.PROVENANCE)
    covered = {
        file: digest for file, digest in found.items() if file not in (name, checksums.FILE_NAME, *release.SIGNATURES)
    }
    if changes := differences(statement.hashes, covered):
        raise VerificationError(f"{name} is about other files: {listed(map(str, changes))}")
    parameters = attestation.parameters(statement, name)
    if parameters.inputs != inputs.tree.inputs:
        raise VerificationError(f"{name} is about other inputs than those in {release.INPUTS}")
    promised = {
        dist.name_of(platform, program) for platform in parameters.platforms for program in inputs.tree.lock.program
    }
    if not binaries or promised != binaries.keys():
        raise VerificationError(
            f"{name} promises other binaries than there are: {listed(sorted(promised ^ binaries.keys()))}"
        )
    return f"{name} names these files and these inputs"


def _sbom(document: Path, binary: Path, digest: str, lock: Lock) -> str:
    hashes, purls = claims(read_bytes(document), document.name)
    if hashes != {digest}:
        raise VerificationError(f"{document.name} is about another binary than {binary.name}")
    linked = {component.purl for component in components(buildinfo.read(binary).modules, lock, {})}
    if purls != linked:
        raise VerificationError(f"{document.name} and {binary.name} disagree on {listed(sorted(purls ^ linked), 3)}")
    return f"{document.name} lists the {counted(len(linked), 'component')} of its binary"


def _image(folder: Path, program: str, found: Mapping[str, str], inputs: Bundle, context: Context) -> str:
    name, settings = release.image(program), inputs.project.recipe.image
    if name not in found:
        raise VerificationError(f"{name} is missing")
    extras = {image.notices_path(program): found.get(release.NOTICES, "")}
    extras |= {target: hash_file(inputs.project.file(source)) for target, source in settings.files.items()}
    shared = {path.lstrip("/"): digest for path, digest in extras.items()}
    hashes = {platform: found.get(release.binary(dist.name_of(platform, program))) for platform in PLATFORMS}
    wanted = {platform: shared | {image.binary_path(program): digest} for platform, digest in hashes.items() if digest}
    with context.cache.scratch() as scratch:
        try:
            unpacked = image.unpack(folder / name, scratch)
            layers = image.top_layers(unpacked, program)
        except (InputError, VerificationError) as error:
            raise VerificationError(_naming(name, error.reason)) from None
    if settings.base == "scratch" and any(manifest.layers[1:] for _, manifest in unpacked.manifests):
        raise VerificationError(f"{name} has more layers than its recipe gives it")
    for platform in sorted(wanted.keys() | layers.keys()):
        if changes := differences(wanted.get(platform, {}), layers.get(platform, {})):
            raise VerificationError(
                f"{name} for {platform} does not hold the released files: {listed(map(str, changes))}"
            )
    base = "" if settings.base == "scratch" else "; its base layers were not compared with their registry"
    return f"{name} ({unpacked.top.digest}) holds the released binaries{base}"


def _sandboxes_used(folder: Path) -> set[str]:
    """Only to prefer another, so the claim needs no checking."""
    from pipeline.signing import signature

    with contextlib.suppress(InputError, VerificationError):
        return attestation.sandboxes(signature.unchecked_statement(folder / release.SIGNED_RUN))
    return set()
