"""`release`: all that a security team asks for, in release/."""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.artifacts import bundle, checksums, dist
from pipeline.artifacts import release as names
from pipeline.building import compiling, recorded, vendoring
from pipeline.building.compiling import Built, Options
from pipeline.core import files, machine, process
from pipeline.core.context import Context
from pipeline.core.digests import hash_files, sha256
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.go import buildinfo, toolchain
from pipeline.go.toolchain import Toolchain
from pipeline.oci import image
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.sbom import components as sbom
from pipeline.sbom import cyclonedx, licenses, spdx
from pipeline.signing import attestation

if TYPE_CHECKING:
    from pipeline.signing.keys import Signer


class Request(NamedTuple):
    platforms: Sequence[str] = ()  # by default, the recipe's
    suffix: str | None = None
    sandbox: str = "auto"
    key: str | None = None
    scan_database: str | None = None  # with one, a called vulnerability stops the release


class Released(NamedTuple):
    verdicts: list[Verdict]
    hashes: dict[str, str]  # empty if a check failed, and nothing was written
    signed: bool


Gate = Callable[[Project, Tree, Built, Context, Options], Iterable[Verdict]]
"""Judges what was built. One failed verdict stops the release."""


def make(locked: Locked, request: Request, gates: Sequence[Gate], context: Context) -> Released:
    project, lock = locked.project, locked.lock
    _refuse_to_replace_other_files(project.release)
    signer = _signer(request.key, context)
    platforms = list(dict.fromkeys(request.platforms or project.recipe.platforms))
    host = machine.host() if machine.host() in lock.go.toolchain else min(lock.go.toolchain)
    pinned = toolchain.acquire(context, lock.pin(host), reread=True)
    options = Options(request.sandbox, order=("bwrap", "docker"), reread=True, toolchain=pinned)
    tree = vendoring.prepare(locked, context, reread=True, pinned=pinned).with_suffix(request.suffix)
    built = compiling.build(tree, project.dist, platforms, context, options)
    verdicts = [verdict for gate in gates for verdict in gate(project, tree, built, context, options)]
    hashes = {name: built.dist.hashes[name] for name in built.names}
    on_record = recorded.against_record(project.root, tree.inputs, hashes)
    verdicts += [verdict for verdict in on_record if verdict.status != "not recorded"]
    if any(verdict.failed for verdict in verdicts):
        return Released(verdicts, {}, False)
    with files.scratch(project.root) as scratch:
        (folder := scratch / "release").mkdir()
        hashes = _write_reproducible(folder, project, tree, built, platforms, pinned, context)
        if signer:
            _sign(folder, signer, built, project.root, context)
        files.replace_folder(folder, project.release)
    return Released(verdicts, hashes, bool(signer))


def _refuse_to_replace_other_files(folder: Path) -> None:
    ours = {checksums.FILE_NAME, *names.SIGNATURES}
    with contextlib.suppress(InputError):
        listed_there = checksums.read(folder / checksums.FILE_NAME).hashes
        ours.update(listed_there if names.PROVENANCE in listed_there else ())
    if others := sorted(path.name for path in folder.glob("*") if path.name not in ours):
        raise InputError(
            f"release/ would be replaced, and holds {listed(others)}, which is not a release's",
            hint="move that away first",
        )


def _signer(reference: str | None, context: Context) -> "Signer | None":
    """Opened first, so that a wrong password costs no build."""
    if reference is None:
        return None
    from pipeline.signing import keys

    return keys.open_signer(reference, context)


def _write_reproducible(
    folder: Path,
    project: Project,
    tree: Tree,
    built: Built,
    platforms: Sequence[str],
    pinned: Toolchain,
    context: Context,
) -> dict[str, str]:
    lock = tree.lock
    context.events.step("writing the release")
    texts = licenses.of_modules(tree)
    identified = {path: licenses.identify(found) for path, found in texts.items()}
    linked: set[str] = set()
    for name in built.names:
        shutil.copy(built.folder / name, folder / names.binary(name))
        linked.update(modules := buildinfo.read(built.folder / name).modules)
        version, components = lock.version_of(dist.split_name(name)[1]), sbom.components(modules, lock, identified)
        subject = sbom.Subject(names.binary(name), version, built.dist.hashes[name], lock.date, components)
        (folder / names.cyclonedx(name)).write_bytes(cyclonedx.dump(subject))
        (folder / names.spdx(name)).write_bytes(spdx.dump(subject))
    (folder / names.NOTICES).write_bytes(licenses.notices(_notice_sections(linked, texts, tree, pinned)))
    _write_images(folder, project, tree, platforms, context)
    with (folder / names.INPUTS).open("wb") as file:
        bundle.write(file, project, tree)
    written = sorted(folder.iterdir())
    hashes = dict(zip((path.name for path in written), hash_files(written), strict=True))
    if any(hashes[names.binary(name)] != built.dist.hashes[name] for name in built.names):
        raise VerificationError("a binary in dist/ changed while it was being released", hint="run it again")
    provenance = attestation.provenance(hashes, tree, platforms, project.recipe.image.base)
    (folder / names.PROVENANCE).write_bytes(provenance)
    hashes[names.PROVENANCE] = sha256(provenance)
    (folder / checksums.FILE_NAME).write_bytes(checksums.dump(hashes))
    return hashes


def _notice_sections(
    linked: set[str], texts: Mapping[str, licenses.Texts], tree: Tree, pinned: Toolchain
) -> Iterator[tuple[str, licenses.Texts]]:
    lock = tree.lock
    yield (
        f"The Go {lock.go.version} standard library",
        licenses.of_toolchain(pinned.root),
    )
    for path, component in zip(sorted(linked), sbom.components(linked, lock, {})[1:], strict=True):
        yield component.title, texts.get(path, {})


def _write_images(folder: Path, project: Project, tree: Tree, platforms: Sequence[str], context: Context) -> None:
    settings, lock = project.recipe.image, tree.lock
    bases, labels = {}, {"revision": tree.inputs}
    if settings.base != "scratch":
        from pipeline.oci.base import BaseImage

        base = BaseImage(settings.base, context)
        bases = {platform: base.for_platform(platform) for platform in platforms}
        labels |= dict(zip(("base.name", "base.digest"), settings.base.split("@"), strict=True))
    for program in lock.program:
        extras = {image.notices_path(program): folder / names.NOTICES}
        extras |= {target: project.file(name) for target, name in settings.files.items()}
        spec = image.Spec(
            settings.repository, program, lock.version_of(program), lock.date, settings.user, extras, labels
        )
        binaries = {platform: folder / names.binary(dist.name_of(platform, program)) for platform in platforms}
        with files.scratch(folder.parent) as blobs, (folder / names.image(program)).open("wb") as file:
            image.write(file, spec, binaries, bases, blobs)


def _sign(folder: Path, signer: "Signer", built: Built, root: Path, context: Context) -> None:
    from pipeline.signing import signature

    sums = (folder / checksums.FILE_NAME).read_bytes()
    run = attestation.run({checksums.FILE_NAME: sha256(sums)}, built.dist, _git_state(root, context), context.environ)
    (folder / names.SIGNED_SUMS).write_bytes(signature.sign_blob(sums, signer))
    (folder / names.SIGNED_PROVENANCE).write_bytes(
        signature.sign_statement((folder / names.PROVENANCE).read_bytes(), signer)
    )
    (folder / names.SIGNED_RUN).write_bytes(signature.sign_statement(run, signer))


def _git_state(root: Path, context: Context) -> dict[str, object]:
    git = shutil.which("git", path=context.environ.get("PATH", ""))
    if not git:
        return {}
    head = process.run([git, "rev-parse", "HEAD"], env=context.environ, cwd=root)
    changes = process.run([git, "status", "--porcelain", "--untracked-files=no"], env=context.environ, cwd=root)
    return {} if head.status else {"gitCommit": head.stdout.strip(), "modified": bool(changes.stdout)}
