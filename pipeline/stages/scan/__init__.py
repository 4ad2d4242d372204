"""`scan`: known vulnerabilities in what a project's or a release's programs link."""

import functools
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.artifacts import bundle, release
from pipeline.building import vendoring
from pipeline.building.compiling import Built, Options
from pipeline.building.plan import Planner
from pipeline.core.context import Context
from pipeline.core.errors import InputError, PipelineError
from pipeline.core.report import Finding, Verdict
from pipeline.core.text import listed
from pipeline.go.modpath import STDLIB
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree
from pipeline.stages.scan import evidence, notes
from pipeline.stages.scan.evidence import Target
from pipeline.vulnerabilities import matching, osv
from pipeline.vulnerabilities.database import Database, load
from pipeline.vulnerabilities.matching import Subject, Subjects
from pipeline.vulnerabilities.osv import Advisory
from pipeline.vulnerabilities.vulnerability import Vulnerability


class Request(NamedTuple):
    database: str
    ids: Collection[str] = ()  # a ticket's names for advisories; with none, all
    reachability: bool = True
    options: Options = Options()


class Scan(NamedTuple):
    lock: Lock
    database: Database
    exposures: list[Vulnerability]  # one for each advisory and module that it is about
    notes: list[Finding]
    unchecked: str | None  # why reachability was not checked

    @property
    def findings(self) -> list[Finding]:
        return [*(vulnerability.finding() for vulnerability in self.exposures), *self.notes]

    @property
    def age(self) -> str:
        modified = self.database.modified
        if modified.year == 1:  # as in the database's own source files
            return "of unknown age: its entries carry no date"
        days = (_today() - modified.date()).days
        return f"last changed on {modified:%Y-%m-%d}, {days} days ago"


def is_of_release(folder: Path, *, fix: bool) -> bool:
    """Whether `folder` is a release, and not a project."""
    if release.is_project_and_no_release(folder) or not release.is_release(folder):
        return False
    if fix:
        raise InputError("a release cannot be fixed", hint="run --fix in the project")
    return True


def of_project(locked: Locked, request: Request, context: Context, planner: Planner) -> Scan:
    tree = functools.cache(lambda: vendoring.prepare(locked, context))
    target = Target(locked.project.recipe, locked.lock, evidence.of_dist(locked), tree, locked.project.source)
    return examine(target, request, context, planner)


def of_release(folder: Path, request: Request, context: Context, planner: Planner) -> Scan:
    if not release.is_release(folder):
        raise InputError(f"{folder} is not a release", hint="for a project, use -C")
    inputs = folder / release.INPUTS
    if not inputs.exists():
        raise InputError(f"{folder} lacks {release.INPUTS}", hint="download it too: it holds the lock and the patches")
    with context.cache.scratch() as scratch:
        project, outline, _ = bundle.read(inputs, scratch / "outline", whole=False)
        tree = functools.cache(lambda: bundle.read(inputs, scratch / "whole").tree)
        target = Target(project.recipe, outline.lock, evidence.of_release(folder, outline), tree)
        return examine(target, request, context, planner)


class ReleaseGate(msgspec.Struct, frozen=True):
    """For `release --scan`."""

    database: str
    planner: Planner

    def __call__(self, project: Project, tree: Tree, built: Built, context: Context, options: Options) -> list[Verdict]:
        target = Target(project.recipe, tree.lock, evidence.of_built(tree, built.folder, built.names), lambda: tree)
        return as_verdicts(examine(target, Request(self.database, options=options), context, self.planner))


def as_verdicts(result: Scan) -> list[Verdict]:
    errors = [finding for finding in result.findings if finding.severity == "error"]
    verdicts = [Verdict("scan", "failed", f"{error.rule}: {error.message}") for error in errors]
    if not errors:
        verdicts.append(Verdict("scan", "ok", f"nothing called and not accepted, in a database {result.age}"))
    return verdicts + [
        Verdict("scan", "not checked", note.message) for note in result.notes if note.rule == "not-checked"
    ]


def examine(target: Target, request: Request, context: Context, planner: Planner) -> Scan:
    lock, seen = target.lock, target.evidence
    # Which modules an unbuilt program links is asked of Go only if an advisory makes that matter.
    assumed = [evidence.linking_everything(lock)] if seen.unbuilt else []
    subjects = matching.subjects_in([*seen.binaries, *assumed], lock.module)
    of_outdated = matching.subjects_in(seen.outdated.values(), {})
    database, advisories = _advisories({osv.TOOLCHAIN, *subjects, *of_outdated}, request, context)
    if seen.unbuilt and any(_is_about_a_module(advisory, subjects, seen.platforms) for advisory in advisories):
        listed_by_go = evidence.would_link(seen.unbuilt, target, context)
        subjects = matching.subjects_in([*seen.binaries, listed_by_go], lock.module)

    found = [
        (subject, matching.excuse(vulnerability, subject, advisory, target.recipe, lock, _today()))
        for advisory in advisories
        for subject, vulnerability in matching.matches(advisory, subjects, seen.platforms)
    ]
    vulnerabilities, unchecked = _with_reachability(found, database, target, request, context, planner)
    if request.ids:
        matched = {vulnerability.id for vulnerability in vulnerabilities}
        vulnerabilities += [
            matching.why_not(advisory, subjects) for advisory in advisories if advisory.id not in matched
        ]
        vulnerabilities.sort(key=lambda vulnerability: vulnerability.id)
    remarks = [
        *seen.findings,
        *notes.of_outdated_binaries(seen.outdated, advisories, seen.platforms),
        *notes.of_expired_acceptances(vulnerabilities),
        *notes.of_unknown_versions(subjects, advisories),
        *notes.of_go_tools(lock.go.version, advisories),
    ]
    return Scan(lock, database, vulnerabilities, remarks, unchecked)


def _advisories(modules: set[str], request: Request, context: Context) -> tuple[Database, list[Advisory]]:
    """Those that are asked for by name; or with no names, all about these modules."""
    ids = {name.upper() for name in request.ids}
    database = load(request.database, modules, ids, context.environ)
    unknown = ids.difference(*(advisory.names for advisory in database.advisories))
    if unknown:
        hint = "check the id; the Go database holds only what affects Go modules, and may lag behind a scanner"
        raise InputError(f"the database knows nothing of {listed(sorted(unknown))}", hint=hint)
    return database, [advisory for advisory in database.advisories if not ids or advisory.names & ids]


def _is_about_a_module(advisory: Advisory, subjects: Subjects, platforms: Sequence[str]) -> bool:
    """The standard library is always linked."""
    return any(found.module != STDLIB for _, found in matching.matches(advisory, subjects, platforms))


def _with_reachability(
    found: Sequence[tuple[Subject, Vulnerability]],
    database: Database,
    target: Target,
    request: Request,
    context: Context,
    planner: Planner,
) -> tuple[list[Vulnerability], str | None]:
    """The vulnerabilities with what govulncheck says of them; or as they were, and why it was not asked."""
    unchanged = [vulnerability for _, vulnerability in found]
    if not request.reachability:
        return unchanged, "--no-reachability was given"
    suspects = {each.id: database.raw[each.id] for each in unchanged if each.may_be_called}
    if not suspects:
        return unchanged, None
    from pipeline.stages.scan import reachability

    tree = target.tree()
    try:
        reaches = reachability.follow_calls(
            tree, suspects, target.evidence.platforms, context, request.options, planner
        )
    except PipelineError as error:
        return unchanged, error.reason
    return list(reachability.applied(reaches, found)), None


def _today() -> date:
    return datetime.now(UTC).date()
