"""`lock`: the only stage that chooses versions."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence

from pipeline.building import ownership, surroundings, vendoring
from pipeline.building.plan import Plan, Relocked, commit, is_installed
from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import Listing, below, hash_tree
from pipeline.core.report import Finding
from pipeline.go import modfile, toolchain
from pipeline.go.command import Go
from pipeline.project import freshness
from pipeline.project.layout import Project
from pipeline.project.lock import DamagedLockError, Lock
from pipeline.project.recipe import KUBERNETES
from pipeline.stages.lock import aftercare, outputs, planner, toolchains
from pipeline.stages.lock.draft import Draft
from pipeline.stages.lock.pins import Pins


def lock(
    project: Project,
    context: Context,
    upgrade: Collection[str] | None = None,
    hosts: Collection[str] = (),
    *,
    allow_downgrade: bool = False,
) -> Relocked:
    with planned(project, context, upgrade, hosts, allow_downgrade=allow_downgrade) as plan:
        return commit(project, plan, memo=context.cache.memo(project.module))


def modules_to_upgrade(upgrade: bool | Sequence[str]) -> list[str] | None:
    """A caller's choice, as `lock` takes it. `kubernetes` stands for that module's path."""
    if isinstance(upgrade, bool):
        return [] if upgrade else None
    names = [upgrade] if isinstance(upgrade, str) else upgrade
    return [KUBERNETES if name == "kubernetes" else name for name in names] or None


def check(project: Project, environ: Mapping[str, str] | None = None) -> list[Finding]:
    """Whether the lock is fresh. Offline, and writes nothing."""
    try:
        locked = freshness.require_fresh(project)
    except freshness.StaleLockError as stale:
        return [Finding("stale-lock", "error", cause) for cause in stale.causes]
    except DamagedLockError as damage:
        return [Finding("damaged-lock", "error", damage.reason)]
    return list(surroundings.judge_offline(locked, vendoring.locked_listing(locked), environ or {}))


@contextlib.contextmanager
def planned(
    project: Project,
    context: Context,
    upgrade: Collection[str] | None = None,
    hosts: Collection[str] = (),
    *,
    allow_downgrade: bool = False,
) -> Iterator[Plan]:
    """Works out a new lock, and changes none of the project's files.

    `upgrade` is None to move nothing, empty to ask every query again, or else the modules to move. `hosts` are those
    whose Go digest is to be asked of the checksum database.
    """
    outputs.require_room(project)
    previous = _previous_lock(project, context)
    present = hash_tree(project.module, memo=context.cache.memo(project.module))
    ownership.require_ours(project, present, previous)
    go_section = toolchains.choose(project.recipe, previous, hosts, context)
    host = machine.host()
    pin = toolchain.Pin(go_section.version, host, go_section.toolchain[host].h1)
    go = Go(toolchain.acquire(context, pin).root, context)
    with files.scratch(project.module.parent) as scratch, context.cache.scratch() as nowhere:
        pins = Pins(go, nowhere, previous, upgrade, context, allow_downgrade=allow_downgrade)
        draft = Draft(project, previous, go, pins)
        # First, since without its go.work the module may not resolve at all.
        in_workspace = surroundings.stop_on_errors(draft.judge_workspace(context.environ))
        plan = planner.plan(draft, go_section, scratch)
        module = modfile.parse(modfile.decode(plan.contents[project.source / "go.mod"], "go.mod"))
        around = surroundings.judge(project, plan.lock, module, lambda: plan.listing, context, lambda: go)
        plan.findings.extend([*in_workspace, *surroundings.stop_on_errors(around)])
        if not is_installed(project, plan):
            plan.findings.extend(_lost_edits(project, present))
        yield plan._replace(aftercare=lambda: aftercare.tend(project, go, context))


def _lost_edits(project: Project, present: Listing) -> Iterator[Finding]:
    if edits := vendoring.edits_since_installed(project, below(present, "vendor")):
        yield Finding("vendor-edits", "warning", f"the new vendor tree does not have these edits: {edits}")


def _previous_lock(project: Project, context: Context) -> Lock | None:
    try:
        return project.read_lock()
    except DamagedLockError as damage:
        context.events.warn(f"{damage.reason}; locking afresh from the recipe, go.mod and go.sum")
        return None
