"""The files of a release that are the same bytes in every run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pipeline.artifacts import bundle, checksums, dist, release
from pipeline.building.compiling import Built
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.digests import hash_files, sha256
from pipeline.core.errors import VerificationError
from pipeline.go import buildinfo
from pipeline.oci import image
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.sbom import components, cyclonedx, spdx
from pipeline.signing import attestation
from pipeline.stages.release.licensing import Terms


def write(
    folder: Path, project: Project, tree: Tree, built: Built, platforms: Sequence[str], terms: Terms, context: Context
) -> dict[str, str]:
    """Returns the hash of each file that SHA256SUMS lists."""
    for name in built.names:
        shutil.copy(built.folder / name, folder / release.binary(name))
        _write_sboms(folder, name, built.dist.hashes[name], tree, terms)
    (folder / release.NOTICES).write_bytes(terms.notices)
    _write_images(folder, project, tree, platforms, context)
    with (folder / release.INPUTS).open("wb") as file:
        bundle.write(file, project, tree)

    written = sorted(folder.iterdir())
    hashes = dict(zip((path.name for path in written), hash_files(written), strict=True))
    if any(hashes[release.binary(name)] != built.dist.hashes[name] for name in built.names):
        raise VerificationError("a binary in dist/ changed while it was being released", hint="run it again")
    provenance = attestation.provenance(hashes, tree, platforms, project.recipe.image.base)
    (folder / release.PROVENANCE).write_bytes(provenance)
    hashes[release.PROVENANCE] = sha256(provenance)
    (folder / checksums.FILE_NAME).write_bytes(checksums.dump(hashes))
    return hashes


def _write_sboms(folder: Path, name: str, digest: str, tree: Tree, terms: Terms) -> None:
    info = buildinfo.read(folder / release.binary(name))
    subject = components.Subject(
        name=release.binary(name),
        version=tree.lock.version_of(dist.split_name(name)[1]),
        sha256=digest,
        date=tree.lock.date,
        components=components.of_binary(info, tree, terms.licenses),
        settings=tuple(info.settings.items()),
    )
    (folder / release.cyclonedx(name)).write_bytes(cyclonedx.dump(subject))
    (folder / release.spdx(name)).write_bytes(spdx.dump(subject))


def _write_images(folder: Path, project: Project, tree: Tree, platforms: Sequence[str], context: Context) -> None:
    lock = tree.lock
    for program in lock.program:
        settings = project.recipe.image_of(program)
        labels = {"revision": tree.inputs}
        bases = {}
        if settings.base != "scratch":
            from pipeline.oci.base import BaseImage

            base = BaseImage(settings.base, context)
            bases = {platform: base.for_platform(platform) for platform in platforms}
            labels["base.name"], labels["base.digest"] = settings.base.split("@")
        extras = {image.notices_path(program): folder / release.NOTICES}
        extras |= {target: project.file(name) for target, name in settings.files.items()}
        version = lock.version_of(program)
        spec = image.Spec(
            settings.repository, program, version, lock.date, settings.user, extras, labels, settings.path
        )
        binaries = {platform: folder / release.binary(dist.name_of(platform, program)) for platform in platforms}
        with files.scratch(folder.parent) as blobs, (folder / release.image(program)).open("wb") as file:
            image.write(file, spec, binaries, bases, blobs)
