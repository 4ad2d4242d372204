"""schedforge from Python: one function for each verb. docs/api.md is the guide.

A failed check is a result whose `ok` is false. Bad input raises InputError, and a broken machine MachineError. A verb
that cannot start because an earlier stage's output is at fault, as with a stale lock, raises VerificationError.

Nothing here prints, changes the working directory or the environment, or needs the main thread. Each function imports
its own stage, so that no verb pays for the libraries of another.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import msgspec

from pipeline import arguments, results
from pipeline.arguments import CONTROL_PLANES, SANDBOXES, StrPath
from pipeline.core import environment
from pipeline.core.context import Cache, Context, Events
from pipeline.core.errors import InputError, MachineError, PipelineError, VerificationError, explain_os_error
from pipeline.core.limits import human_size
from pipeline.core.progress import CallbackEvents, Event, Progress
from pipeline.core.report import Finding, Verdict
from pipeline.core.text import counted, redact
from pipeline.go.compiler import PLATFORMS
from pipeline.project import freshness, layout
from pipeline.project.changes import Change, VersionChange
from pipeline.project.freshness import Locked
from pipeline.project.recipe import DEFAULT_GO, DEFAULT_KUBERNETES

__all__ = [
    "CONTROL_PLANES", "DEFAULT_GO", "DEFAULT_KUBERNETES", "PLATFORMS", "SANDBOXES",
    "Change", "Event", "Finding", "InputError", "MachineError", "PipelineError", "Progress", "Verdict",
    "VerificationError", "VersionChange",
    "audit", "build", "cache", "check", "counted", "diff", "doctor", "human_size", "init", "lock", "outdated",
    "publish", "redact", "release", "reproduce", "resolve", "results", "scan", "vendor", "verify",
]  # fmt: skip

Environ = Mapping[str, str]


@arguments.none_empty
def init(
    folder: StrPath = ".",
    *,
    go: str = DEFAULT_GO,
    kubernetes: str | None = None,
    plugin: str | None = None,
    module: str | None = None,
    program: str | None = None,
    workflow: bool = False,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.InitResult:
    """Starts a project, or adopts the Go module in `folder`."""
    from pipeline.stages import init as stage

    with _running(progress, environ):
        started = stage.init(Path(folder), stage.Request(go, kubernetes, plugin, module, program, workflow))
    return results.InitResult(written=tuple(started.written), advice=tuple(started.advice))


@arguments.none_empty
def lock(
    folder: StrPath = ".",
    *,
    check: bool = False,
    upgrade: bool | Sequence[str] = False,
    allow_downgrade: bool = False,
    toolchains: Sequence[str] = (),
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.LockResult:
    """Resolves the recipe into lockfiles/; or with `check`, only says whether the lock is fresh.

    `upgrade` is True to ask every query again, or else the modules to move; only with `allow_downgrade` is an older
    answer taken. `toolchains` are hosts, such as darwin-arm64, whose Go digest is to come from the checksum database.
    """
    from pipeline.stages import lock as stage

    arguments.at_most_one(check=check, upgrade=upgrade)
    with _running(progress, environ) as context, layout.open_project(arguments.folder(folder), context) as project:
        if not upgrade:
            arguments.name_unused(context, "without --upgrade", allow_downgrade=allow_downgrade)
        if check:
            arguments.name_unused(context, "with --check", toolchain=toolchains)
            return results.LockResult(findings=tuple(stage.check(project, context.environ)))
        modules, hosts = stage.modules_to_upgrade(upgrade), arguments.several(toolchains)
        relocked = stage.lock(project, context, modules, hosts, allow_downgrade=allow_downgrade)
    return results.LockResult(
        findings=tuple(relocked.findings),
        version_changes=tuple(relocked.moved.moves),
        other_changes=tuple(relocked.moved.changes),
        lock=relocked.lock,
        written=tuple(relocked.written),
    )


@arguments.none_empty
def vendor(
    folder: StrPath = ".",
    *,
    check: bool = False,
    bundle: StrPath | None = None,
    toolchain: str | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.VendorResult:
    """Assembles or restores build/module/; or with `check`, only names each file that is not as locked.

    With `bundle`, also writes all that a build needs to that file, with the Go for the host `toolchain`.
    """
    from pipeline.stages import vendor as stage

    arguments.at_most_one(check=check, bundle=bundle)
    with _running(progress, environ) as context, _locked(folder, context) as locked:
        module = locked.project.module
        if not bundle:
            arguments.name_unused(context, "without --bundle", toolchain=toolchain)
        if check:
            return results.VendorResult(folder=module, findings=tuple(stage.check(locked, context)))
        if bundle:
            stage.write_bundle(locked, Path(bundle), toolchain, context)
            return results.VendorResult(folder=module)
        return results.VendorResult(folder=module, file_count=len(stage.restore(locked, context).listing))


@arguments.none_empty
def build(
    folder: StrPath = ".",
    *,
    platforms: Sequence[str] = (),
    sandbox: str = "auto",
    suffix: str | None = None,
    record: bool = False,
    bundle: StrPath | None = None,
    merge: Sequence[StrPath] = (),
    output: StrPath | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.BuildResult:
    """Compiles into dist/ or `output`, by default for this machine. With `record`, notes the digests in lockfiles/.

    `folder` need not be a project if the binaries come from a `bundle`, or from other jobs' dist folders to `merge`.
    """
    from pipeline.building.compiling import Options, native_platform
    from pipeline.stages import build as stage

    arguments.at_most_one(record=record, bundle=bundle, merge=merge)
    targets = arguments.platforms(platforms) or [native_platform()]
    options = Options(arguments.sandbox(sandbox))
    root = arguments.folder(folder)
    verdicts: list[Verdict] = []
    with _running(progress, environ) as context, layout.exclusive(root, context):
        dist = stage.output_folder(root, arguments.output_folder(output))
        if merge:
            arguments.name_unused(context, "with --merge", platform=platforms, suffix=suffix, sandbox=sandbox != "auto")
            built = stage.from_other_jobs([Path(job) for job in merge], dist)
        elif bundle:
            built, verdicts = stage.from_bundle(Path(bundle), dist, targets, suffix, context, options)
        else:
            locked = freshness.require_fresh(layout.Project.read(root))
            built = stage.from_project(locked, dist, targets, suffix, context, options, record=record)
    return results.BuildResult(
        verdicts=tuple(verdicts),
        folder=built.folder,
        inputs=built.dist.inputs,
        binaries=MappingProxyType({name: built.dist.binaries[name] for name in built.names}),
        compiled=MappingProxyType(built.compiled),
    )


@arguments.none_empty
def check(
    folder: StrPath = ".",
    *,
    platforms: Sequence[str] = (),
    sandbox: str = "auto",
    suffix: str | None = None,
    cluster: bool = False,
    control_plane: str | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.Report:
    """Builds what is stale, and runs it. With `cluster`, also on a real API server that is started for the purpose.

    `control_plane` is "installed" or "built". By default it is the first, where that suits the release.
    """
    from pipeline.building.compiling import Options
    from pipeline.stages import check as stage

    platforms = arguments.platforms(platforms)
    options = Options(arguments.sandbox(sandbox))
    origin = arguments.control_plane(control_plane)
    with _running(progress, environ) as context, _locked(folder, context) as locked:
        on_cluster = None
        if cluster:
            from pipeline.stages.check.plane import Request
            from pipeline.stages.lock import planned

            on_cluster = Request(origin, planned)
        else:
            arguments.name_unused(context, "without --cluster", control_plane=origin)
        verdicts = stage.build_and_check(locked, platforms, suffix, context, options, on_cluster)
        return results.Report(verdicts=_announced(verdicts, context))


@arguments.none_empty
def release(
    folder: StrPath = ".",
    *,
    platforms: Sequence[str] = (),
    sandbox: str = "auto",
    suffix: str | None = None,
    key: StrPath | None = None,
    scan: bool = False,
    db: StrPath | None = None,
    output: StrPath | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.ReleaseResult:
    """Builds and checks the recipe's platforms, and writes release/ or `output` if nothing failed.

    `key` signs it: a file, env://VARIABLE or a KMS URI. With `scan` or `db`, a called vulnerability stops it.
    """
    from pipeline.stages import check as check_stage
    from pipeline.stages import release as stage

    request = stage.Request(
        platforms=arguments.platforms(platforms),
        suffix=suffix,
        sandbox=arguments.sandbox(sandbox),
        key=arguments.optional_text(key),
        output=arguments.output_folder(output),
    )
    gates: list[stage.Gate] = [check_stage.check]
    with _running(progress, environ) as context, _locked(folder, context) as locked:
        if scan or db:
            from pipeline.stages.lock import planned
            from pipeline.stages.scan import ReleaseGate
            from pipeline.vulnerabilities import database

            location = database.locate(arguments.optional_text(db), context.environ)
            database.require_present(location)  # so that a wrong path costs no build
            gates.append(ReleaseGate(location, planned))
        released = stage.make(locked, request, gates, context)
    return results.ReleaseResult(
        verdicts=tuple(released.verdicts),
        folder=request.output or locked.project.release,
        files=MappingProxyType(released.hashes),
        signed=released.signed,
    )


@arguments.none_empty
def publish(
    folder: StrPath = ".",
    *,
    repository: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.PublishResult:
    """Pushes the images of a release, or of a project's release/. Only `force` moves a tag that names another."""
    from pipeline.stages import publish as stage

    with _running(progress, environ) as context, context.cache.held():
        published = stage.publish(stage.release_in(Path(folder)), repository, context, force=force)
    images = msgspec.convert(published, tuple[results.PublishedImage, ...], from_attributes=True)
    return results.PublishResult(images=images)


@arguments.none_empty
def verify(
    path: StrPath | None = None,
    *,
    project: StrPath | None = None,
    key: StrPath | None = None,
    rebuild: bool = False,
    sandbox: str = "auto",
    suffix: str | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.VerifyResult:
    """Judges a project's dist/, a release, one file of a release, or a checksum file; by default, what is here.

    A dist folder is judged against `project` if that is one, and else against the one that it lies in. `key` is the
    publisher's public key, and `suffix` one that the version must have.
    """
    from pipeline.stages import verify as stage

    request = stage.Request(arguments.optional_path(key), rebuild, arguments.sandbox(sandbox), suffix)
    with _running(progress, environ) as context:
        if not rebuild:
            arguments.name_unused(context, "without --rebuild", sandbox=sandbox != "auto")
        subject, root = stage.locate(arguments.optional_path(path), arguments.optional_path(project))
        verdicts = _announced(stage.verify(subject, root, request, context), context)
    return results.VerifyResult(path=subject, verdicts=verdicts)


@arguments.none_empty
def reproduce(
    subject: StrPath,
    *,
    sha256: str | None = None,
    commit: str | None = None,
    date: str | None = None,
    platform: str | None = None,
    empty_cache: bool = False,
    output: StrPath | None = None,
    sandbox: str = "auto",
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.ReproduceResult:
    """Builds a binary that Kubernetes published again, and compares. `subject` is that file, or PROGRAM@VERSION.

    A file gives its own date and platform, and must have any `sha256` or `commit`. `output` keeps what was built.
    """
    from pipeline.stages import reproduce as stage
    from pipeline.stages.reproduce import subject as subjects

    request = stage.Request(arguments.sandbox(sandbox), empty_cache, arguments.output_folder(output))
    name = os.fspath(subject)
    with _running(progress, environ) as context, context.cache.held():
        if subjects.names_a_program(name):
            wanted = subjects.of_name(name, platform and arguments.platforms(platform)[0], commit, date, sha256)
        else:
            arguments.name_unused(context, "with a file", date=date, platform=platform)
            wanted = subjects.of_file(Path(name), sha256, commit)
        reproduced = stage.reproduce(wanted, request, context)
    return results.ReproduceResult(
        verdicts=_announced(reproduced.verdicts, context),
        other_changes=reproduced.changes,
        rebuild=reproduced.rebuild,
    )


@arguments.none_empty
def resolve(
    queries: str | Sequence[str], *, progress: Progress | None = None, environ: Environ | None = None
) -> results.ResolveResult:
    """Turns each MODULE@QUERY into a version."""
    from pipeline.stages import resolve as stage

    with _running(progress, environ) as context:
        answers = stage.resolve(arguments.several(queries), context)
    return results.ResolveResult(
        answers=msgspec.convert(answers, tuple[results.ResolvedVersion, ...], from_attributes=True)
    )


@arguments.none_empty
def outdated(
    folder: StrPath = ".", *, progress: Progress | None = None, environ: Environ | None = None
) -> results.OutdatedResult:
    """Shows what could move."""
    from pipeline.stages.lock import planned
    from pipeline.stages.outdated import look_for_updates

    with _running(progress, environ) as context, _locked(folder, context) as locked:
        found = look_for_updates(locked, context, planned)
    return results.OutdatedResult(
        findings=tuple(found.findings),
        version_changes=tuple(found.upgrade.moves),
        other_changes=tuple(found.upgrade.changes),
        available=tuple(found.available),
        newer_line=found.newer_line,
    )


@arguments.none_empty
def diff(
    first: StrPath, second: StrPath, *, progress: Progress | None = None, environ: Environ | None = None
) -> results.Differences:
    """Explains how two locks, binaries or releases differ. A difference is no fault, so the result is always ok."""
    from pipeline.stages import diff as stage

    with _running(progress, environ) as context:
        compared = stage.diff(Path(first), Path(second), context)
    return results.Differences(version_changes=tuple(compared.moves), other_changes=tuple(compared.changes))


@arguments.none_empty
def audit(
    path: StrPath = ".",
    *,
    offline: bool = False,
    fix: bool = False,
    diff: bool = False,
    siblings: Mapping[str, str] | None = None,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.AuditResult:
    """Finds faults in a go.mod: that file, or a module's or a project's.

    `fix` takes its `replace` lines out, and `diff` only shows that change. `siblings` gives the branch or commit to
    require for each module that a folder replaces; the key "" is for all of them.
    """
    from pipeline.stages import audit as stage

    with _running(progress, environ) as context:
        go_mod = stage.go_mod_in(Path(path))
        if not fix and not diff:
            arguments.name_unused(context, "without --fix or --diff", sibling=siblings)
            found = stage.audit(go_mod, context, offline=offline)
            return results.AuditResult(path=go_mod, findings=tuple(found.findings), not_checked=found.left_out)
        from pipeline.stages.audit.fix import fix as remove_replaces

        if offline:
            context = context._replace(environ={**context.environ, "GOPROXY": "off"})
        fixed = remove_replaces(go_mod.absolute(), siblings or {}, context, write=not diff)
    return results.AuditResult(path=go_mod, findings=tuple(fixed.findings), removed=fixed.removed, diff=fixed.diff)


@arguments.none_empty
def scan(
    folder: StrPath = ".",
    *,
    ids: Sequence[str] = (),
    db: StrPath | None = None,
    reachability: bool = True,
    fix: bool = False,
    sandbox: str = "auto",
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.ScanResult:
    """Finds known vulnerabilities in a project or a release: all, or those with these CVE, GHSA or Go `ids`.

    `db` is a URL, a folder or a zip. `fix` writes the lowest fixed versions into the recipe, and locks.
    """
    from pipeline.building.compiling import Options
    from pipeline.stages import scan as stage
    from pipeline.stages.lock import planned
    from pipeline.stages.scan.fix import Fixed, raise_and_relock
    from pipeline.vulnerabilities import database

    with _running(progress, environ) as context:
        location = database.locate(arguments.optional_text(db), context.environ)
        request = stage.Request(location, arguments.several(ids), reachability, Options(arguments.sandbox(sandbox)))
        if not reachability:
            arguments.name_unused(context, "with --no-reachability", sandbox=sandbox != "auto")
        if stage.is_of_release(Path(folder), fix=fix):
            lock_file = layout.LOCK
            with context.cache.held():
                outcome = Fixed.nothing(stage.of_release(Path(folder), request, context, planned))
        else:
            with _locked(folder, context) as locked:
                lock_file = locked.project.lock_name
                if fix:
                    outcome = raise_and_relock(locked, request, context, planned)
                else:
                    outcome = Fixed.nothing(stage.of_project(locked, request, context, planned))
    found = outcome.after
    return results.ScanResult(
        findings=(*found.findings, *outcome.unfixable),
        version_changes=tuple(outcome.moved.moves),
        other_changes=tuple(outcome.moved.changes),
        lock=found.lock,
        lock_file=lock_file,
        vulnerabilities=tuple(found.exposures),
        notes=(*found.notes, *outcome.unfixable),
        database_modified=found.database.modified,
        database_age=found.age,
        reachability_not_checked=found.unchecked,
    )


@arguments.none_empty
def doctor(
    folder: StrPath = ".", *, offline: bool = False, progress: Progress | None = None, environ: Environ | None = None
) -> results.Report:
    """Shows what this machine can do, and whether it can build the project in `folder`, if there is one."""
    from pipeline.stages import doctor as stage

    with _running(progress, environ) as context:
        return results.Report(
            verdicts=_announced(stage.examine(arguments.folder(folder), context, offline=offline), context)
        )


@arguments.none_empty
def cache(
    *,
    prune: bool = False,
    unused: float | None = None,
    docker: bool = False,
    progress: Progress | None = None,
    environ: Environ | None = None,
) -> results.CacheResult:
    """Measures the cache. `prune` first empties it, or removes the compiled packages `unused` for so many days.

    With `docker`, our images and volumes in the Docker engine count too.
    """
    from pipeline.stages import cache as stage

    with _running(progress, environ) as context:
        if prune:
            stage.prune(context, unused, docker=docker)
        else:
            arguments.name_unused(context, "without --prune", unused=unused is not None)
        return results.CacheResult(path=context.cache.root, sizes=MappingProxyType(stage.sizes(context, docker=docker)))


@contextlib.contextmanager
def _running(progress: Progress | None, environ: Environ | None) -> Iterator[Context]:
    """The context of one call. A failure of the system inside the block becomes our error."""
    variables = dict(os.environ if environ is None else environ)
    events = CallbackEvents(progress) if progress else Events()
    for name in environment.OURS:
        environment.setting(variables, name)
    try:
        yield Context(variables, Cache.locate(variables), events)
    except BrokenPipeError:
        raise  # from the caller's own callback
    except OSError as error:
        raise explain_os_error(error) from error


def _locked(folder: StrPath, context: Context) -> contextlib.AbstractContextManager[Locked]:
    return freshness.open_locked(arguments.folder(folder), context)


def _announced(verdicts: Iterable[Verdict], context: Context) -> tuple[Verdict, ...]:
    """Tells the caller of each verdict as it is reached."""
    reached = []
    for verdict in verdicts:
        context.events.judged(verdict)
        reached.append(verdict)
    return tuple(reached)
