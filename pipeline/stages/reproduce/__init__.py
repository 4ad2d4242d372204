"""`reproduce`: building one of Kubernetes' own binaries again, and comparing."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.building import binarydiff
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError, MachineError
from pipeline.core.report import Verdict
from pipeline.core.text import counted, listed
from pipeline.go import sumdb, toolchain
from pipeline.go.command import Go
from pipeline.go.restamp import Restamper
from pipeline.go.toolchain import Pin, Toolchain
from pipeline.project.changes import Change
from pipeline.sandbox import choice
from pipeline.stages.reproduce import output, verdicts
from pipeline.stages.reproduce.subject import Subject
from pipeline.upstream import build, dating, release, workspace
from pipeline.upstream.build import Linked, Order, stamp_of
from pipeline.upstream.rebuild import Rebuild
from pipeline.upstream.release import Release


class Request(NamedTuple):
    sandbox: str = "auto"
    empty_cache: bool = False
    output: Path | None = None


class Reproduced(NamedTuple):
    verdicts: list[Verdict]
    rebuild: Rebuild | None = None  # None if a claim was found false, and nothing was built
    changes: tuple[Change, ...] = ()  # from the file to the rebuild


def reproduce(subject: Subject, request: Request, context: Context) -> Reproduced:
    if request.output:
        output.require_room(request.output, context.cache)
    with context.cache.scratch() as scratch:
        published = _release_of(subject, context, scratch)
        package = published.scripts.package_of(subject.program, published.version)
        commit = subject.commit or _commit_of(published)
        subject = subject._replace(version=published.version, commit=commit)
        if subject.file:
            context.events.step(f"{subject.file.name} claims to be {subject}")
        of_claims = list(verdicts.of_claims(subject, published, package))
        if any(verdict.failed for verdict in of_claims):
            unbuilt = "nothing was built; if you trust the file more than the proxy, try another GOPROXY"
            return Reproduced([*of_claims, Verdict("rebuild", "not checked", unbuilt)])

        date = subject.date or published.committed + dating.FIRST_GUESS
        order = Order(published, package, subject.platform, commit, date)
        binary = scratch / "built" / subject.program
        rebuild, grounds = _rebuild(subject, order, binary, request, context)
        changes = binarydiff.compare(subject.file, binary) if subject.file else []
        conclusion = verdicts.conclusion(subject, rebuild, changes)
        if request.output:
            output.write(binary, request.output, context, may_replace=not conclusion.failed)
    return Reproduced([*of_claims, *grounds, conclusion], rebuild, tuple(changes))


def _release_of(subject: Subject, context: Context, nowhere: Path) -> Release:
    go = toolchain.any_installed(context)
    if not go:
        raise MachineError("`reproduce` fetches Kubernetes with Go, and none is installed", hint="install any Go")
    said = subject.claims
    found = [subject.version] if subject.version else []
    if said and not found:
        found = release.versions_of(said.commit, said.committed, go, nowhere)
    if len(found) != 1:
        releases = listed(found) or "no release"
        raise InputError(
            f"this {subject.program} holds no version, and the time of its commit is that of {releases}",
            hint=f"if you know the release, name {subject.program}@VERSION, with --sha256 {subject.sha256}",
        )
    return release.fetch(found[0], go, nowhere)


def _commit_of(published: Release) -> str:
    if not published.commit:
        raise InputError(
            f"the module proxy does not give the commit of Kubernetes {published.version}, which its binaries hold",
            hint=f"pass --commit with the commit of the tag {published.version} in Kubernetes' repository",
        )
    return published.commit


def _rebuild(
    subject: Subject, order: Order, binary: Path, request: Request, context: Context
) -> tuple[Rebuild, list[Verdict]]:
    """Writes `binary`. The verdicts say what it rests on."""
    published = order.release
    sandbox = next(choice.working(request.sandbox, context))
    installed = _installed(published.scripts.go, sandbox.host, context)
    pinned = _toolchain(published, sandbox.host, context)
    # Vendoring runs on this machine, which on a Mac is not the sandbox's system.
    for_vendoring = pinned if sandbox.host == machine.host() else _toolchain(published, machine.host(), context)
    go = Go(for_vendoring.root, context)
    context.events.step(f"sandbox: {sandbox.name} ({sandbox.isolation})")
    context.events.step(f"putting the workspace of Kubernetes {published.version} together")
    binary.parent.mkdir()
    with context.cache.scratch() as scratch:
        root = scratch / "kubernetes"
        modules = workspace.assemble(published, root, go)
        compiler = build.open_compiler(published, root, sandbox, pinned, keeps_cache=not request.empty_cache)
        linked = build.build(order, compiler, go, binary, context.events)
    context.events.step(f"built {binary.name}, compiling {counted(linked.compiled, 'package')}")
    may_be_misdated = subject.file or not subject.date
    date = order.date
    if may_be_misdated and subject.sha256 not in (None, hash_file(binary)):
        date = _restamp(subject, order, binary, linked, context)
    rebuild = Rebuild(
        program=subject.program,
        version=published.version,
        platform=order.platform,
        commit=order.commit,
        date=date,
        sha256=hash_file(binary),
        module_h1=published.module.h1,
        go=pinned.pin.version,
        toolchain_h1=pinned.pin.h1,
        sandbox=sandbox.name,
        cache_was_empty=request.empty_cache,
    )
    return rebuild, list(verdicts.grounds(rebuild, modules, context.environ, is_go_installed=bool(installed)))


def _toolchain(published: Release, host: str, context: Context) -> Toolchain:
    version = published.scripts.go
    try:
        pin = _installed(version, host, context) or sumdb.toolchain_pin(version, host, context, hint="")
    except (InputError, MachineError) as error:
        raise MachineError(
            f"Kubernetes {published.version} was built by Go {version}, which cannot be had: {error.reason}",
            hint=f"install the official Go {version}, or use a GOPROXY and a GOSUMDB that serve it",
        ) from None
    return toolchain.acquire(context, pin, reread=True)


def _installed(version: str, host: str, context: Context) -> Pin | None:
    return toolchain.installed_pin(context, version) if host == machine.host() else None


def _restamp(subject: Subject, order: Order, binary: Path, linked: Linked, context: Context) -> datetime:
    """Looks for the date of the expected binary, and puts it into ours. Returns the date that ours then has."""
    restamper = Restamper(binary.read_bytes(), linked.link_inputs, stamp_of(order.date))
    if subject.claims:
        found = dating.by_build_id(restamper, order.release.committed, subject.claims.build_id)
    else:
        found = dating.by_digest(restamper, order.release.committed, subject.sha256 or "", context.events)
    if found:
        binary.write_bytes(restamper.content(stamp_of(found)))
    return found or order.date
