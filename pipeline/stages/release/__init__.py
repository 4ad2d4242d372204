"""`release`: all that a security team asks for, in release/."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.artifacts import checksums
from pipeline.artifacts import release as names
from pipeline.building import compiling, recorded
from pipeline.building.compiling import Built, Options
from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import sha256
from pipeline.core.report import Verdict
from pipeline.go import toolchain
from pipeline.project.freshness import Locked
from pipeline.project.git import SourceState
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.signing import attestation
from pipeline.stages.release import contents, destination, licensing, source

if TYPE_CHECKING:
    from pipeline.signing.keys import Signer

Gate = Callable[[Project, Tree, Built, Context, Options], Iterable[Verdict]]
"""Judges what was built. One failed verdict stops the release."""


class Request(NamedTuple):
    platforms: Sequence[str] = ()  # by default, the recipe's
    suffix: str | None = None
    sandbox: str = "auto"
    key: str | None = None
    scan_database: str | None = None  # read only by the `release` function in old_names; `make` takes gates
    output: Path | None = None  # by default, the project's release folder


class Released(NamedTuple):
    verdicts: list[Verdict]
    hashes: dict[str, str]  # empty if a check failed, and nothing was written
    signed: bool


def make(locked: Locked, request: Request, gates: Sequence[Gate], context: Context) -> Released:
    project, lock = locked.project, locked.lock
    # All that can be refused at once is, so that it costs no build.
    target = destination.choose(project, request.output)
    destination.require_ours(target)
    signer = _signer(request.key, context)
    platforms = list(dict.fromkeys(request.platforms or project.recipe.platforms))
    compiling.require_room(locked, project.dist, platforms)

    host = machine.host() if machine.host() in lock.go.toolchain else min(lock.go.toolchain)
    pinned = toolchain.acquire(context, lock.pin(host), reread=True)
    options = Options(request.sandbox, order=("bwrap", "docker"), reread=True, toolchain=pinned)
    tree, built = compiling.build_project(locked, project.dist, platforms, request.suffix, context, options)
    verdicts = [verdict for gate in gates for verdict in gate(project, tree, built, context, options)]
    verdicts += _against_record(project, built)
    if any(verdict.failed for verdict in verdicts):
        return Released(verdicts, {}, False)

    context.events.step("writing the release")
    terms = licensing.collect(project, tree, built, pinned, context)
    verdicts += terms.verdicts
    with files.scratch(target.parent) as scratch:
        folder = scratch / "release"
        folder.mkdir()
        hashes = contents.write(folder, project, tree, built, platforms, terms, context)
        if signer:
            state = source.state(locked, tree, terms.own_files, context)
            verdicts += source.report(state, context)
            _sign(folder, signer, built, state, context)
        destination.replace(folder, target)
    return Released(verdicts, hashes, bool(signer))


def _against_record(project: Project, built: Built) -> list[Verdict]:
    """Recording digests is optional, so only those that were recorded are spoken of."""
    hashes = {name: built.dist.hashes[name] for name in built.names}
    verdicts = recorded.against_record(project.root, built.dist.inputs, hashes, project.recorded_sums_name)
    return [verdict for verdict in verdicts if verdict.status != "not recorded"]


def _signer(reference: str | None, context: Context) -> "Signer | None":
    if reference is None:
        return None
    from pipeline.signing import keys

    return keys.open_signer(reference, context)


def _sign(folder: Path, signer: "Signer", built: Built, state: SourceState, context: Context) -> None:
    from pipeline.signing import signature

    sums = (folder / checksums.FILE_NAME).read_bytes()
    provenance = (folder / names.PROVENANCE).read_bytes()
    subject = {checksums.FILE_NAME: sha256(sums)}
    run = attestation.run(subject, built.dist, attestation.source_record(state), context.environ)
    (folder / names.SIGNED_SUMS).write_bytes(signature.sign_blob(sums, signer))
    (folder / names.SIGNED_PROVENANCE).write_bytes(signature.sign_statement(provenance, signer))
    (folder / names.SIGNED_RUN).write_bytes(signature.sign_statement(run, signer))
