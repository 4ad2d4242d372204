"""`outdated`: what could move. It changes none of the project's files."""

from typing import NamedTuple

import msgspec

from pipeline.core.context import Context
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.http import in_parallel
from pipeline.core.report import Finding
from pipeline.go import versions
from pipeline.go.proxy import NotFoundError
from pipeline.go.query import Resolver
from pipeline.project.freshness import Locked
from pipeline.project.lock import Lock
from pipeline.project.recipe import KUBERNETES
from pipeline.stages import lock as lock_stage
from pipeline.stages.moves import Comparison, Move


class Outdated(NamedTuple):
    available: list[Move]  # each module's newest version; for Kubernetes, within its line
    newer_line: str | None
    upgrade: Comparison  # all that moves when every query is asked again and Kubernetes takes its newest patch
    findings: list[Finding]


def outdated(locked: Locked, context: Context) -> Outdated:
    lock, resolver = locked.lock, Resolver(context)
    surveys = in_parallel(lambda path: _survey(path, lock, resolver), lock.module)
    available = [move for move, _ in surveys if move]
    findings = [finding for _, found in surveys for finding in found]
    recipe, newer_line = locked.project.recipe, None
    if lock.kubernetes:
        newest = resolver.newest(KUBERNETES)
        newer_line = newest if newest and versions.line(newest) > versions.line(lock.kubernetes.version) else None
        patch = next((move.new for move in available if move.module == KUBERNETES), None)
        if patch and versions.is_exact(recipe.kubernetes):
            recipe = msgspec.structs.replace(recipe, kubernetes=patch)
    try:
        with lock_stage.planned(locked.project._replace(recipe=recipe), context, upgrade=()) as plan:
            return Outdated(available, newer_line, plan.moved, findings + plan.findings)
    except (InputError, VerificationError) as error:
        findings.append(Finding("upgrade", "warning", f"the upgrade would fail: {error.reason}"))
        return Outdated(available, newer_line, Comparison([], []), findings)


def _survey(path: str, lock: Lock, resolver: Resolver) -> tuple[Move | None, list[Finding]]:
    module = lock.module[path]
    origin, version = module.origin(path)
    if module.is_local:
        return None, []
    follows_release = lock.kubernetes and path in lock.kubernetes.staging
    try:
        notices = resolver.notices(origin)
        if path == KUBERNETES:
            newest = resolver.newest(origin, "v{}.{}".format(*versions.line(version)))
        else:
            newest = None if follows_release else resolver.resolve(origin, "latest").version
    except NotFoundError as error:
        return None, [Finding("not-checked", "note", f"{path} was not checked: {error.reason}", path)]
    findings = []
    if retraction := notices.retraction(version):
        message = f"{origin} {version} is retracted: {retraction.rationale or 'no reason is given'}"
        findings.append(Finding("retracted", "warning", message, path))
    if notices.deprecated:
        findings.append(Finding("deprecated", "warning", f"{origin} is deprecated: {notices.deprecated}", path))
    is_newer = newest and versions.order(newest) > versions.order(version)
    return Move(path, version, newest, module.via, module.linked) if is_newer else None, findings
