"""`outdated`: what could move. It changes none of the project's files."""

from typing import NamedTuple

import msgspec

from pipeline.building.plan import Planner
from pipeline.core.context import Context
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.http import in_parallel
from pipeline.core.report import Finding
from pipeline.go import versions
from pipeline.go.proxy import NotFoundError
from pipeline.go.query import Resolver
from pipeline.project.changes import Comparison, VersionChange
from pipeline.project.freshness import Locked
from pipeline.project.lock import Lock
from pipeline.project.recipe import KUBERNETES, Recipe


class Outdated(NamedTuple):
    available: list[VersionChange]  # each module's newest version; for Kubernetes, within its line
    newer_line: str | None
    upgrade: Comparison  # all that moves when every query is asked again and Kubernetes takes its newest patch
    findings: list[Finding]


def look_for_updates(locked: Locked, context: Context, planner: Planner) -> Outdated:
    lock = locked.lock
    resolver = Resolver(context)
    available, findings = [], []
    for newer, found in in_parallel(lambda path: _survey(path, lock, resolver), lock.module):
        findings += found
        if newer:
            available.append(newer)
    newer_line = _newer_line(lock, resolver)
    project = locked.project._replace(recipe=_at_newest_patch(locked.project.recipe, available))
    try:
        with planner(project, context, upgrade=()) as plan:
            return Outdated(available, newer_line, plan.moved, findings + plan.findings)
    except (InputError, VerificationError) as error:
        findings.append(Finding("upgrade", "warning", f"the upgrade would fail: {error.reason}"))
        return Outdated(available, newer_line, Comparison([], []), findings)


def _newer_line(lock: Lock, resolver: Resolver) -> str | None:
    """The newest Kubernetes release, if it is of a later minor than the locked one."""
    if not lock.kubernetes:
        return None
    newest = resolver.newest(KUBERNETES)
    is_later = newest and versions.line(newest) > versions.line(lock.kubernetes.version)
    return newest if is_later else None


def _at_newest_patch(recipe: Recipe, available: list[VersionChange]) -> Recipe:
    """An exact version is no query to ask again, so the recipe itself has to move."""
    for change in available:
        if change.module == KUBERNETES and versions.is_exact(recipe.kubernetes):
            return msgspec.structs.replace(recipe, kubernetes=change.new)
    return recipe


def _survey(path: str, lock: Lock, resolver: Resolver) -> tuple[VersionChange | None, list[Finding]]:
    """A module's newer version, if it has one, and what its authors warn of."""
    module = lock.module[path]
    if module.is_local:
        return None, []
    origin, version = module.origin(path)
    try:
        notices = resolver.notices(origin)
        newest = _newest(path, lock, resolver)
    except NotFoundError as error:
        return None, [Finding("not-checked", "note", f"{path} was not checked: {error.reason}", path)]
    findings = []
    if retraction := notices.retraction(version):
        message = f"{origin} {version} is retracted: {retraction.rationale or 'no reason is given'}"
        findings.append(Finding("retracted", "warning", message, path))
    if notices.deprecated:
        findings.append(Finding("deprecated", "warning", f"{origin} is deprecated: {notices.deprecated}", path))
    if newest and versions.is_newer(newest, version):
        return VersionChange(path, version, newest, module.via, module.linked), findings
    return None, findings


def _newest(path: str, lock: Lock, resolver: Resolver) -> str | None:
    origin, version = lock.module[path].origin(path)
    if path == KUBERNETES:
        major, minor = versions.line(version)
        return resolver.newest(origin, f"v{major}.{minor}")
    if lock.kubernetes and path in lock.kubernetes.staging:
        return None  # it moves with Kubernetes
    return resolver.resolve(origin, "latest").version
