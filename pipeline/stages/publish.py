"""`publish`: pushing a release's images. It can be run again after any failure."""

import re
from pathlib import Path

from msgspec import Struct

from pipeline.artifacts import bundle, checksums, release
from pipeline.building import claims
from pipeline.core.context import Context
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import counted
from pipeline.oci import image
from pipeline.oci.registry import Repository
from pipeline.project import layout, recipe


class Published(Struct):
    name: str
    tag: str
    digest: str
    blobs_sent: int


def release_in(folder: Path) -> Path:
    """`folder` itself if it is a release, or else the release folder in it."""
    if release.is_release(folder) and not release.is_project_and_no_release(folder):
        return folder
    inside = folder / layout.folders_in(folder).release
    return inside if inside.exists() or layout.is_project(folder) else folder


def publish(folder: Path, repository: str | None, context: Context, *, force: bool = False) -> list[Published]:
    _require_whole(folder)
    with context.cache.scratch() as scratch:
        project, tree, _ = bundle.read(folder / release.INPUTS, scratch / "inputs", whole=False)
        _require_vouched_for(folder, [release.INPUTS, *map(release.image, tree.lock.program)])
        names = {program: _name_of(program, repository, project.recipe) for program in tree.lock.program}
        # Every tag is looked at before anything is sent, so that a refusal leaves no program half published.
        pending = []
        for program, name in names.items():
            unpacked = image.unpack(folder / release.image(program), scratch / "images" / program)
            if unpacked.tag != image.tag_of(tree.lock.version_of(program)):
                raise _damaged(f"the image for {name} has the tag {unpacked.tag!r}, which is not its version")
            target = Repository(name, context.environ, actions="pull,push")
            if not force:
                _refuse_to_move_tag(name, unpacked, target)
            pending.append((name, unpacked, target))
        return [_push(name, unpacked, target, context) for name, unpacked, target in pending]


def _name_of(program: str, repository: str | None, wanted: recipe.Recipe) -> str:
    repository = repository or wanted.image_of(program).repository
    if not re.fullmatch(recipe.REPOSITORY, repository):
        hint = "pass --repository registry.example.com/platform, or set it under [image] in the recipe"
        raise InputError("no usable repository is named", hint=hint)
    return f"{repository}/{program}"


def _require_whole(folder: Path) -> None:
    if not release.is_release(folder):
        raise InputError(f"{folder} is not a release", hint="run `schedforge release` first")
    sums = checksums.read(folder / checksums.FILE_NAME)
    for verdict in checksums.compare(sums, checksums.hash_listed(sums, folder)):
        if verdict.failed:
            raise _damaged(verdict.message)


def _require_vouched_for(folder: Path, names: list[str]) -> None:
    """What must be checked comes from the recipe's programs, and not from what SHA256SUMS happens to list."""
    faults = [f"{name} is missing" for name in (*names, release.PROVENANCE) if not (folder / name).is_file()]
    for fault in faults or claims.contradictions(folder, names, claims.read(folder)):
        raise _damaged(fault)


def _damaged(fault: str) -> VerificationError:
    return VerificationError(f"this release is damaged: {fault}", hint="run `schedforge verify` on it")


def _refuse_to_move_tag(name: str, unpacked: image.Image, target: Repository) -> None:
    tagged = target.digest_of(unpacked.tag)
    if tagged not in (None, unpacked.top.digest):
        raise VerificationError(
            f"{name}:{unpacked.tag} is already {tagged}, and this release is {unpacked.top.digest}",
            hint="release under a new --suffix, or move the tag with --force",
        )


def _push(name: str, unpacked: image.Image, target: Repository, context: Context) -> Published:
    """Blobs, then manifests, then the tag: it never names something that is not there yet."""
    blobs = unpacked.blobs
    sent = 0
    for entry, manifest in unpacked.manifests:
        for blob in (*manifest.layers, manifest.config):
            sent += target.push_blob(blob, blobs.checked(blob))
        target.push_manifest(entry, blobs.path(entry), entry.digest)
    target.push_manifest(unpacked.top, blobs.path(unpacked.top), unpacked.tag)
    context.events.step(f"pushed {name}:{unpacked.tag}, sending {counted(sent, 'blob')}")
    return Published(name, unpacked.tag, unpacked.top.digest, sent)
