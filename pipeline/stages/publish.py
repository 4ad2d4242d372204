"""`publish`: pushing a release's images. It can be run again after any failure."""

import re
from pathlib import Path

from msgspec import Struct

from pipeline.artifacts import checksums, image, release, snapshot
from pipeline.artifacts.registry import Repository
from pipeline.core.context import Context
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import counted
from pipeline.project import recipe


class Published(Struct):
    name: str
    tag: str
    digest: str
    blobs_sent: int


def publish(folder: Path, repository: str | None, context: Context, *, force: bool = False) -> list[Published]:
    if not release.is_release(folder):
        raise InputError(f"{folder} is not a release", hint="run `schedforge release` first")
    sums = checksums.read(folder / checksums.FILE_NAME)
    for verdict in checksums.compare(sums, checksums.hash_listed(sums, folder)):
        if verdict.failed:
            raise VerificationError(f"this release is damaged: {verdict.message}", hint="run `schedforge verify` on it")
    with context.cache.scratch() as scratch:
        project, tree, _ = snapshot.read(folder / release.INPUTS, scratch / "inputs", whole=False)
        repository = repository or project.recipe.image.repository
        if not re.fullmatch(recipe.REPOSITORY, repository):
            hint = "pass --repository registry.example.com/platform, or set it under [image] in the recipe"
            raise InputError("no usable repository is named", hint=hint)
        images = {
            f"{repository}/{name}": image.unpack(folder / release.image(name), scratch / "images" / name)
            for name in tree.lock.program
        }
        targets = {name: Repository(name, context.environ, actions="pull,push") for name in images}
        # Every tag is looked at before anything is sent, so that a refusal leaves no program half published.
        for name, unpacked in images.items():
            if unpacked.tag != image.tag_of(tree.lock.version_of(name.rpartition("/")[2])):
                raise VerificationError(f"the image for {name} has the tag {unpacked.tag!r}, which is not its version")
            if not force and (there := targets[name].digest_of(unpacked.tag)) not in (None, unpacked.top.digest):
                raise VerificationError(
                    f"{name}:{unpacked.tag} is already {there}, and this release is {unpacked.top.digest}",
                    hint="release under a new --suffix, or move the tag with --force",
                )
        return [_push(name, unpacked, targets[name], context) for name, unpacked in images.items()]


def _push(name: str, unpacked: image.Image, target: Repository, context: Context) -> Published:
    """Blobs, then manifests, then the tag: it never names something that is not there yet."""
    blobs, sent = unpacked.blobs, 0
    for entry, manifest in unpacked.manifests:
        sent += sum(target.push_blob(blob, blobs.checked(blob)) for blob in (*manifest.layers, manifest.config))
        target.push_manifest(entry, blobs.path(entry), entry.digest)
    target.push_manifest(unpacked.top, blobs.path(unpacked.top), unpacked.tag)
    context.events.step(f"pushed {name}:{unpacked.tag}, sending {counted(sent, 'blob')}")
    return Published(name, unpacked.tag, unpacked.top.digest, sent)
