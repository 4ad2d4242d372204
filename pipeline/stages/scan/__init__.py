"""`scan`: known vulnerabilities in what a lock links."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.artifacts import bundle, dist, release
from pipeline.building import compiling, vendoring
from pipeline.building.plan import Planner
from pipeline.core.context import Context
from pipeline.core.errors import InputError, PipelineError
from pipeline.core.report import Finding, Verdict
from pipeline.core.text import listed
from pipeline.go.compiler import PLATFORMS
from pipeline.go.modpath import STDLIB
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.recipe import Recipe
from pipeline.project.tree import Tree
from pipeline.vulnerabilities import osv
from pipeline.vulnerabilities.database import Database, load
from pipeline.vulnerabilities.osv import Advisory
from pipeline.vulnerabilities.vulnerability import Level, Status, Vulnerability


class Request(NamedTuple):
    database: str
    ids: Collection[str] = ()  # a ticket's names for advisories; with none, all
    reachability: bool = True
    options: compiling.Options = compiling.Options()


class Scan(NamedTuple):
    lock: Lock
    database: Database
    exposures: list[Vulnerability]
    notes: list[Finding]
    unchecked: str | None  # why reachability was not checked

    @property
    def findings(self) -> list[Finding]:
        return [*(exposure.finding() for exposure in self.exposures), *self.notes]

    @property
    def age(self) -> str:
        # The database's own source files leave the time at zero.
        if (modified := self.database.modified).year == 1:
            return "of unknown age: its entries carry no date"
        return f"last changed on {modified:%Y-%m-%d}, {(datetime.now(UTC).date() - modified.date()).days} days ago"


def is_of_release(folder: Path, *, fix: bool) -> bool:
    """Whether `folder` is a release, and not a project."""
    if release.is_project_and_no_release(folder) or not release.is_release(folder):
        return False
    if fix:
        raise InputError("a release cannot be fixed", hint="run --fix in the project")
    return True


def of_project(locked: Locked, request: Request, context: Context, planner: Planner) -> Scan:
    recipe = locked.project.recipe
    return of_lock(
        recipe, locked.lock, recipe.platforms, lambda: vendoring.prepare(locked, context), request, context, planner
    )


def of_release(folder: Path, request: Request, context: Context, planner: Planner) -> Scan:
    if not release.is_release(folder):
        raise InputError(f"{folder} is not a release", hint="for a project, use -C")
    with context.cache.scratch() as scratch:
        project, tree, _ = bundle.read(folder / release.INPUTS, scratch, whole=request.reachability)
        platforms = [platform for platform in PLATFORMS if any(folder.glob(f"*-{platform.replace('/', '-')}"))]
        return of_lock(project.recipe, tree.lock, platforms or PLATFORMS, lambda: tree, request, context, planner)


class ReleaseGate(msgspec.Struct, frozen=True):
    """For `release --scan`."""

    database: str
    planner: Planner

    def __call__(
        self, project: Project, tree: Tree, built: compiling.Built, context: Context, options: compiling.Options
    ) -> list[Verdict]:
        platforms = list(dict.fromkeys(dist.split_name(name)[0] for name in built.names))
        request = Request(self.database, options=options)
        return as_verdicts(of_lock(project.recipe, tree.lock, platforms, lambda: tree, request, context, self.planner))


def as_verdicts(result: Scan) -> list[Verdict]:
    failures = [Verdict("scan", "failed", f"{f.rule}: {f.message}") for f in result.findings if f.severity == "error"]
    doubts = [Verdict("scan", "not checked", f.message) for f in result.notes if f.rule == "not-checked"]
    return (
        failures or [Verdict("scan", "ok", f"nothing called and not accepted, in a database {result.age}")]
    ) + doubts


def of_lock(
    recipe: Recipe,
    lock: Lock,
    platforms: Sequence[str],
    tree: Callable[[], Tree],
    request: Request,
    context: Context,
    planner: Planner,
) -> Scan:
    """`tree` is called only if there is something whose reachability matters."""
    ids = {name.upper() for name in request.ids}
    subjects = subjects_of(lock, platforms)
    database = load(request.database, {osv.TOOLCHAIN, *subjects}, ids, context.environ)
    if unknown := ids - {name for advisory in database.advisories for name in advisory.names}:
        hint = "check the id; the Go database holds only what affects Go modules, and may lag behind a scanner"
        raise InputError(f"the database knows nothing of {listed(sorted(unknown))}", hint=hint)
    advisories = [advisory for advisory in database.advisories if not ids or advisory.names & ids]
    exposures = [
        _excused(exposure, advisory, recipe, lock, subjects) if exposure.is_open else exposure
        for advisory in advisories
        for exposure in list(match(advisory, subjects, platforms)) or ([_why_not(advisory, subjects)] if ids else [])
    ]
    unchecked = None if request.reachability else "--no-reachability was given"
    suspects = {e.id: database.raw[e.id] for e in exposures if e.level == "linked" and e.status != "patched"}
    if suspects and not unchecked:
        from pipeline.stages.scan import reachability

        checked_tree = tree()
        try:
            reaches = reachability.follow_calls(checked_tree, suspects, platforms, context, request.options, planner)
        except PipelineError as error:
            unchecked = error.reason
        else:
            exposures = [
                msgspec.structs.replace(e, reachability_checked=True, level=reach.level, calls=reach.calls)
                if e.level == "linked" and (reach := reaches.get((e.id, e.module)))
                else e
                for e in exposures
            ]
    return Scan(lock, database, exposures, list(_notes(lock, advisories, exposures)), unchecked)


class Subject(NamedTuple):
    version: str
    linked: bool
    locked_as: str  # for a fork, the module that it replaces
    is_guess: bool = False  # the code is a fork's or a folder's, and this is only the version that go.mod names


def subjects_of(lock: Lock, platforms: Sequence[str]) -> dict[str, Subject]:
    """By the name that advisories use. On a platform that `lock` did not survey, any module may be linked."""
    surveyed = set(platforms) <= set(lock.source.platforms)
    subjects = {STDLIB: Subject(osv.stdlib_version(lock.go.version), True, STDLIB)}
    for path, module in lock.module.items():
        linked = module.linked or not surveyed
        origin, version = module.origin(path)
        if version:
            subjects[origin] = Subject(version, linked, path)
        if module.is_substituted(path):
            subjects[path] = Subject(module.version, linked, path, is_guess=True)
    return subjects


def match(advisory: Advisory, subjects: Mapping[str, Subject], platforms: Sequence[str]) -> Iterator[Vulnerability]:
    """Each module whose version the advisory covers. One about other platforms is named too, as govulncheck does."""
    for module in () if advisory.withdrawn else sorted(advisory.modules & subjects.keys()):
        version = subjects[module].version
        if not advisory.fixes(module, version):
            continue
        if any(advisory.concerns(module, platform) for platform in platforms):
            fixed = advisory.lowest_fix(module, version)
            level: Level = "linked" if subjects[module].linked else "required only"
            yield Vulnerability(advisory.id, advisory.aliases, advisory.summary, module, version, fixed, level, False)
        else:
            yield _closed(advisory, module, version, "not affected", "it is about other platforms")


def _why_not(advisory: Advisory, subjects: Mapping[str, Subject]) -> Vulnerability:
    """The answer to a ticket that matched nothing."""
    module = min(advisory.modules & subjects.keys() or advisory.modules, default="")
    subject = subjects.get(module)
    version = subject.version if subject else ""
    if advisory.withdrawn:
        return _closed(advisory, module, version, "withdrawn", f"on {advisory.withdrawn:%Y-%m-%d}")
    if subject and subject.is_guess:
        return _closed(advisory, module, version, "not checked", "a fork or a folder replaces it, of unknown version")
    absence = (
        "it is about the Go tools, which are not linked" if module == osv.TOOLCHAIN else "the lock has no version of it"
    )
    return _closed(
        advisory, module, version, "not affected", "this version is outside its ranges" if subject else absence
    )


def _closed(advisory: Advisory, module: str, version: str, status: Status, note: str) -> Vulnerability:
    return Vulnerability(
        advisory.id, advisory.aliases, advisory.summary, module, version, None, "required only", False, status, note
    )


def _excused(
    exposure: Vulnerability, advisory: Advisory, recipe: Recipe, lock: Lock, subjects: Mapping[str, Subject]
) -> Vulnerability:
    touching = {patch.file for patch in lock.patches_of(subjects[exposure.module].locked_as)}
    for patch in recipe.patch:
        if patch.file in touching and advisory.names & {name.upper() for name in patch.fixes}:
            return msgspec.structs.replace(exposure, status="patched", note=f"by {patch.file}")
    acceptances = [entry for entry in recipe.accept if entry.id.upper() in advisory.names]
    if latest := max(acceptances, key=lambda entry: entry.until, default=None):
        status = "accepted" if datetime.now(UTC).date() <= latest.until else "acceptance expired"
        return msgspec.structs.replace(exposure, status=status, note=f"until {latest.until}: {latest.reason}")
    return exposure


def _notes(lock: Lock, advisories: Sequence[Advisory], exposures: Sequence[Vulnerability]) -> Iterator[Finding]:
    for exposure in exposures:
        if exposure.status == "acceptance expired":
            message = f"{exposure.id} was accepted {exposure.note}; fix it, or move `until` in the recipe"
            yield Finding("expired-acceptance", "warning", message, exposure.module)
    for path, module in lock.module.items():
        if module.linked and module.is_substituted(path):
            message = f"{path} is replaced by {module.replace}, and was judged as if that were {module.version}"
            yield Finding("not-checked", "warning", message, path)
    version = osv.stdlib_version(lock.go.version)
    if tools := [a.id for a in advisories if a.fixes(osv.TOOLCHAIN, version) and not a.withdrawn]:
        yield Finding(
            "toolchain", "note", f"the tools of Go {lock.go.version}, which are not linked, have {listed(tools)}"
        )
