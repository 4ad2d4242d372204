"""lockfiles/SHA256SUMS: the digests that `build --record` saw. They speak only for the same inputs."""

from collections.abc import Mapping
from pathlib import Path

from pipeline.artifacts import checksums
from pipeline.building.compiling import Built
from pipeline.core import files
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.project.layout import RECORDED_SUMS


def record(built: Built, root: Path) -> None:
    """Notes the digests, beside those of other platforms that have the same inputs."""
    try:
        kept = _recorded_for(built.dist.inputs, root)
    except InputError:
        kept = {}
    differing = [name for name, digest in built.dist.hashes.items() if kept.get(name, digest) != digest]
    if differing:
        raise VerificationError(
            f"{RECORDED_SUMS} has another digest of {listed(differing)} for the same inputs",
            hint="`schedforge verify --rebuild` shows which is right; if it is this one, delete that line",
        )
    files.write_atomically(root / RECORDED_SUMS, checksums.dump(kept | built.dist.hashes, built.dist.inputs))


def against_record(root: Path, inputs: str | None, hashes: Mapping[str, str]) -> list[Verdict]:
    """One verdict for each binary."""
    recorded = _recorded_for(inputs, root)
    return [_compare(name, digest, recorded.get(name)) for name, digest in hashes.items()]


def _recorded_for(inputs: str | None, root: Path) -> dict[str, str]:
    if not (root / RECORDED_SUMS).exists():
        return {}
    recorded = checksums.read(root / RECORDED_SUMS)
    return recorded.hashes if inputs and recorded.inputs == inputs else {}


def _compare(name: str, digest: str, recorded: str | None) -> Verdict:
    if recorded is None:
        message = f"{name}: {RECORDED_SUMS} has no digest for these inputs; `build --record` adds one"
        return Verdict("record", "not recorded", message)
    if recorded != digest:
        message = f"{name} is {digest[:16]}…, and {RECORDED_SUMS} has {recorded[:16]}… for the same inputs"
        return Verdict("record", "failed", message)
    return Verdict("record", "ok", f"{name} has the digest in {RECORDED_SUMS}")
