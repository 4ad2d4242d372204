"""Holding a build to what `go build` would build in the project's own folder."""

import itertools
from typing import NamedTuple

from pipeline.artifacts import dist
from pipeline.building import surroundings
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.digests import below
from pipeline.go import toolchain
from pipeline.go.command import Go
from pipeline.go.toolchain import Toolchain
from pipeline.project import workspace
from pipeline.project.freshness import Locked
from pipeline.project.tree import Tree


class Original(NamedTuple):
    locked: Locked
    tree: Tree  # our copy of it
    context: Context
    pinned: Toolchain | None = None  # one that the caller has checked

    def require_no_other_inputs(self) -> None:
        """Asked even when there is nothing to compile, since the digest of the inputs covers none of these."""
        project, lock = self.locked.project, self.locked.lock

        def vendored() -> dict[str, str]:
            return below(self.tree.listing, "vendor")

        module = self.locked.source.module
        findings = itertools.chain(
            workspace.judge(project, module, lock.source.vendored, self.context.environ),
            surroundings.judge(project, lock, module, vendored, self.context, self._go),
        )
        for finding in surroundings.stop_on_errors(findings):
            if finding.severity == "warning":
                self.context.events.warn(finding.message)

    def require_same_files(self, name: str, compiling_with: Toolchain) -> None:
        """For one binary, by its name in dist/."""
        from pipeline.building import golist

        project, lock, source, compiled = self.locked
        is_all_generated = compiled.keys() <= lock.digests.generated.keys()
        if is_all_generated and not source.bad_imports:
            return
        if machine.host() not in lock.go.toolchain:
            self.context.events.warn(f"Go was not asked for the inputs of {name}: the lock has no Go for this machine")
            return
        platform, program = dist.split_name(name)
        flags = lock.flags_of(program)
        target = golist.Target([lock.program[program].package], flags.target(platform), flags.tags)
        own = golist.OwnModule(self._replace(pinned=compiling_with)._go(), project.source, source.module)
        if optional := golist.require_no_cgo(own, source, [target]):
            self.context.events.warn(golist.left_out_without_cgo(optional))
        golist.require_faithful_copy(own, self.tree.folder, source, lock.source.vendored, target)

    def _go(self) -> Go:
        pin = self.locked.lock.pin(machine.host())
        pinned = self.pinned if self.pinned and self.pinned.pin == pin else toolchain.acquire(self.context, pin)
        return Go(pinned.root, self.context)
