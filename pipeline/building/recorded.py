"""lockfiles/SHA256SUMS: the digests that `build --record` saw. They speak only for the same inputs."""

from collections.abc import Mapping
from pathlib import Path

from pipeline.artifacts import checksums
from pipeline.building.compiling import Built
from pipeline.core import files, ownership
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.project.layout import RECORDED_SUMS, elsewhere


def require_room(root: Path, name: str) -> None:
    """Ours begins with the digest of the inputs. It is asked before the build."""
    ownership.refuse(ownership.blocking_file(root, name), elsewhere("lockfiles"))
    path = root / name
    if path.exists() and path.stat().st_size and not checksums.names_inputs(path):
        ownership.refuse([path], elsewhere("lockfiles"))


def record(built: Built, root: Path, name: str = RECORDED_SUMS) -> None:
    """Notes the digests in the file `name`, beside those of other platforms that have the same inputs."""
    require_room(root, name)
    try:
        kept = _recorded_for(built.dist.inputs, root / name)
    except InputError:
        kept = {}
    differing = [binary for binary, digest in built.dist.hashes.items() if kept.get(binary, digest) != digest]
    if differing:
        raise VerificationError(
            f"{name} has another digest of {listed(differing)} for the same inputs",
            hint="`schedforge verify --rebuild` shows which is right; if it is this one, delete that line",
        )
    files.write_atomically(root / name, checksums.dump(kept | built.dist.hashes, built.dist.inputs))


def against_record(
    root: Path, inputs: str | None, hashes: Mapping[str, str], name: str = RECORDED_SUMS
) -> list[Verdict]:
    """One verdict for each binary."""
    recorded = _recorded_for(inputs, root / name)
    return [_compare(binary, digest, recorded.get(binary), name) for binary, digest in hashes.items()]


def _recorded_for(inputs: str | None, path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    recorded = checksums.read(path)
    # A file that has lost its header does not say that it is about other inputs, so it still counts.
    return recorded.hashes if recorded.inputs in (inputs, None) else {}


def _compare(binary: str, digest: str, recorded: str | None, name: str) -> Verdict:
    if recorded is None:
        message = f"{binary}: {name} has no digest for these inputs; `build --record` adds one"
        return Verdict("record", "not recorded", message)
    if recorded != digest:
        message = f"{binary} is {digest[:16]}…, and {name} has {recorded[:16]}… for the same inputs"
        return Verdict("record", "failed", message)
    return Verdict("record", "ok", f"{binary} has the digest in {name}")
