"""A new lock that has been worked out aside, and putting it in place.

The `lock` stage makes plans. `outdated` and `scan` need them too, and are handed its function as a `Planner`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from pipeline.building import assembly, ownership
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.digests import Listing
from pipeline.core.report import Finding
from pipeline.kubernetes import scheduler
from pipeline.project.changes import Comparison
from pipeline.project.layout import Project
from pipeline.project.lock import Lock


class Plan(NamedTuple):
    previous: Lock | None
    lock: Lock
    moved: Comparison  # since the previous lock; for a first one, from what Kubernetes itself requires
    findings: list[Finding]
    contents: dict[Path, bytes]  # in the order of writing
    vendor: Path
    listing: Listing  # of `vendor`
    aftercare: Callable[[], Iterable[Finding]] = list  # for the project's other files, once go.mod is written


class Planner(Protocol):
    def __call__(
        self, project: Project, context: Context, upgrade: Collection[str] | None = None
    ) -> AbstractContextManager[Plan]:
        """The plan can be committed until the block ends."""


class Relocked(NamedTuple):
    lock: Lock
    moved: Comparison
    findings: list[Finding]
    written: list[Path]


def commit(
    project: Project, plan: Plan, also: Mapping[Path, bytes] | None = None, *, memo: Path | None = None
) -> Relocked:
    """Writes the plan, and the files in `also` with it. `memo` is told the hashes of the new vendor tree.

    The lock is renamed into place last, so a run that dies half-way shows as stale.
    """
    written = files.write_together({**(also or {}), **plan.contents})
    _remove_obsolete_generated_files(project, plan)
    if not is_installed(project, plan):
        assembly.install_vendor(project, plan.vendor, plan.listing, memo)
    return Relocked(plan.lock, plan.moved, [*plan.findings, *plan.aftercare()], written)


def is_installed(project: Project, plan: Plan) -> bool:
    """Whether build/module/ was given this plan's vendor tree before."""
    return (project.module / "vendor").is_dir() and ownership.installed_listing(project) == plan.listing


def _remove_obsolete_generated_files(project: Project, plan: Plan) -> None:
    if not plan.previous:
        return
    for name in plan.previous.digests.generated.keys() - plan.lock.digests.generated.keys():
        if files.is_inside(name) and scheduler.is_generated(project.source / name):
            (project.source / name).unlink()
