"""`reproduce`: building one of Kubernetes' own binaries again, and comparing."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.building import binarydiff
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError, MachineError
from pipeline.core.report import Verdict
from pipeline.core.text import counted
from pipeline.go import sumdb, toolchain
from pipeline.go.command import Go
from pipeline.go.restamp import Restamper
from pipeline.go.toolchain import Toolchain
from pipeline.project.changes import Change
from pipeline.project.recipe import KUBERNETES
from pipeline.sandbox import choice
from pipeline.stages.reproduce import output
from pipeline.stages.reproduce.subject import Subject, against_release
from pipeline.upstream import build, dating, release, workspace
from pipeline.upstream.build import Linked, Order, stamp_of
from pipeline.upstream.rebuild import Rebuild
from pipeline.upstream.release import Release

_OTHER_CAUSES = "another commit, Go or build cache would do this too, as would a release that upstream built otherwise"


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
        verdicts = list(against_release(subject, published, package))
        if any(verdict.failed for verdict in verdicts):
            return Reproduced([*verdicts, Verdict("rebuild", "not checked", f"Kubernetes published no {subject}")])

        date = subject.date or published.committed + dating.FIRST_GUESS
        order = Order(published, package, subject.platform, commit, date)
        binary = scratch / "built" / subject.program
        rebuild, grounds = _rebuild(subject, order, binary, request, context)
        changes = binarydiff.compare(subject.file, binary) if subject.file else []
        if request.output:
            output.write(binary, request.output, context.cache)
    return Reproduced([*verdicts, *grounds, _conclusion(subject, rebuild, changes)], rebuild, tuple(changes))


def _release_of(subject: Subject, context: Context, nowhere: Path) -> Release:
    go = toolchain.any_installed(context)
    if not go:
        raise MachineError("`reproduce` fetches Kubernetes with Go, and none is installed", hint="install any Go")
    version = subject.version
    if not version and subject.claims:
        version = release.committed_at(subject.claims.committed, go, nowhere)
    if not version:
        raise InputError(
            f"this {subject.program} holds no version, and the proxy has no release with the time of its commit",
            hint=f"if you know the release, name {subject.program}@VERSION, with --sha256 {subject.sha256}",
        )
    return release.fetch(version, go, nowhere)


def _commit_of(published: Release) -> str:
    if not published.module.commit:
        raise InputError(
            f"the module proxy does not give the commit of Kubernetes {published.version}, which its binaries hold",
            hint=f"pass --commit with the commit of the tag {published.version} in Kubernetes' repository",
        )
    return published.module.commit


def _rebuild(
    subject: Subject, order: Order, binary: Path, request: Request, context: Context
) -> tuple[Rebuild, list[Verdict]]:
    """Writes `binary`. The verdicts say what it rests on."""
    published = order.release
    sandbox = next(choice.working(request.sandbox, context))
    pinned, is_vouched_for = _toolchain(published, sandbox.host, context)
    here = pinned if sandbox.host == machine.host() else _toolchain(published, machine.host(), context)[0]
    go = Go(here.root, context)
    context.events.step(f"sandbox: {sandbox.name} ({sandbox.isolation})")
    context.events.step(f"putting the workspace of Kubernetes {published.version} together")
    binary.parent.mkdir()
    with context.cache.scratch() as scratch:
        root = scratch / "kubernetes"
        workspace.assemble(published, root, go)
        compiler = build.open_compiler(published, root, sandbox, pinned, keeps_cache=not request.empty_cache)
        linked = build.build(order, compiler, go, binary, context.events)
    context.events.step(f"built {binary.name}, compiling {counted(linked.compiled, 'package')}")
    date = _settle_date(subject, order, binary, linked, context)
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
    return rebuild, list(_grounds(rebuild, sumdb.covers(KUBERNETES, context.environ), is_vouched_for))


def _toolchain(published: Release, host: str, context: Context) -> tuple[Toolchain, bool]:
    """With whether the checksum database gave its digest."""
    version = published.scripts.go
    installed = toolchain.installed_pin(context, version) if host == machine.host() else None
    try:
        pin = installed or sumdb.toolchain_pin(version, host, context, hint="")
    except (InputError, MachineError) as error:
        raise MachineError(
            f"Kubernetes {published.version} was built by Go {version}, which cannot be had: {error.reason}",
            hint=f"install the official Go {version}, or use a GOPROXY and a GOSUMDB that serve it",
        ) from None
    return toolchain.acquire(context, pin, reread=True), not installed


def _settle_date(subject: Subject, order: Order, binary: Path, linked: Linked, context: Context) -> datetime:
    """If the date was a guess, looks for one that gives the expected bytes, and puts it into `binary`."""
    was_given = subject.date and not subject.claims
    if was_given or not subject.sha256 or subject.sha256 == hash_file(binary):
        return order.date
    restamper = Restamper(binary.read_bytes(), linked.link_inputs, stamp_of(order.date))
    if subject.claims:
        found = dating.by_build_id(restamper, order.release.committed, subject.claims.build_id)
    else:
        found = dating.by_digest(restamper, order.release.committed, subject.sha256, context.events)
    if found:
        binary.write_bytes(restamper.content(stamp_of(found)))
    return found or order.date


def _grounds(rebuild: Rebuild, has_database: bool, is_go_vouched_for: bool) -> Iterator[Verdict]:
    module = f"{KUBERNETES} {rebuild.version} is {rebuild.module_h1}"
    if has_database:
        yield Verdict("module", "ok", f"{module}, as the checksum database says")
    else:
        yield Verdict("module", "not checked", f"{module}, on the proxy's word: GOSUMDB is off for it")
    go = f"Go {rebuild.go} is {rebuild.toolchain_h1}"
    if is_go_vouched_for:
        yield Verdict("toolchain", "ok", f"{go}, as the checksum database says")
    else:
        yield Verdict("toolchain", "not checked", f"{go}: this machine's copy, not held against the checksum database")
    if rebuild.cache_was_empty:
        yield Verdict("cache", "ok", "the build cache was empty")
    else:
        yield Verdict("cache", "not checked", "the shared build cache was used; for proof, pass --empty-cache")


def _conclusion(subject: Subject, rebuild: Rebuild, changes: list[Change]) -> Verdict:
    built = f"{subject._replace(date=rebuild.date)}, in {rebuild.sandbox}, gives sha256:{rebuild.sha256}"
    if not subject.sha256:
        guess = "" if subject.date else "; the date is a guess"
        return Verdict("rebuild", "not checked", f"{built}; no --sha256 was given to compare it with{guess}")
    if subject.sha256 == rebuild.sha256:
        return Verdict("rebuild", "ok", f"identical: {built}")
    detail = binarydiff.as_lines(changes)
    if not subject.file and not subject.date:
        detail = [f"no date within {dating.WINDOW.seconds // 60} minutes of the commit gives that digest"]
    message = f"different: {built}, and not sha256:{subject.sha256}"
    return Verdict("rebuild", "failed", message, "\n".join([*detail, _OTHER_CAUSES]))
