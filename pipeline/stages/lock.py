"""`lock`: the only stage that chooses versions."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import format_listing
from pipeline.core.report import Finding
from pipeline.go import toolchain
from pipeline.go.command import Go
from pipeline.kubernetes import scheduler
from pipeline.project import freshness
from pipeline.project import lock as lockfile
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.stages import assembly
from pipeline.stages.locking import planner, toolchains
from pipeline.stages.locking.draft import Draft
from pipeline.stages.locking.pins import Pins
from pipeline.stages.locking.planner import Plan
from pipeline.stages.moves import Comparison


class Relocked(NamedTuple):
    lock: Lock
    moved: Comparison
    findings: list[Finding]
    written: list[Path]


def lock(
    project: Project, context: Context, upgrade: Collection[str] | None = None, hosts: Collection[str] = ()
) -> Relocked:
    with planned(project, context, upgrade, hosts) as plan:
        return commit(project, plan)


def check(project: Project) -> list[Finding]:
    """Offline, and writes nothing."""
    try:
        freshness.require_fresh(project)
    except freshness.StaleLockError as stale:
        return [Finding("stale-lock", "error", cause) for cause in stale.causes]
    except lockfile.DamagedLockError as damage:
        return [Finding("damaged-lock", "error", damage.reason)]
    return []


def commit(project: Project, plan: Plan, also: Mapping[Path, bytes] | None = None) -> Relocked:
    """The lock is renamed into place last, so a run that dies half-way shows as stale."""
    written = files.write_together({**(also or {}), **plan.contents})
    for name in plan.previous.digests.generated.keys() - plan.lock.digests.generated.keys() if plan.previous else ():
        if files.is_inside(name) and scheduler.is_generated(project.source / name):
            (project.source / name).unlink()
    listing = assembly.listing_file(project)
    if not listing.exists() or listing.read_bytes() != format_listing(plan.listing):
        assembly.install_vendor(project, plan.vendor, plan.listing)
    return Relocked(plan.lock, plan.moved, plan.findings, written)


@contextlib.contextmanager
def planned(
    project: Project, context: Context, upgrade: Collection[str] | None = None, hosts: Collection[str] = ()
) -> Iterator[Plan]:
    try:
        previous = project.read_lock()
    except lockfile.DamagedLockError as damage:
        context.events.warn(f"{damage.reason}; locking afresh from the recipe, go.mod and go.sum")
        previous = None
    go_section = toolchains.choose(project.recipe, previous, hosts, context)
    pin = toolchain.Pin(go_section.version, machine.host(), go_section.toolchain[machine.host()].h1)
    go = Go(toolchain.acquire(context, pin).root, context)
    with files.scratch(project.module.parent) as scratch, context.cache.scratch() as nowhere:
        pins = Pins(go, nowhere, previous, upgrade, context)
        yield planner.plan(Draft(project, previous, go, pins), go_section, scratch)
