"""build/module/: a plain Go module that is what the lock says."""

from pipeline.building import assembly, ownership
from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import (
    Listing,
    below,
    differences,
    hash_tree,
    sha256,
    tree_digest,
)
from pipeline.core.errors import VerificationError
from pipeline.core.text import listed
from pipeline.go import modfile, toolchain
from pipeline.go.command import Go
from pipeline.go.toolchain import Toolchain
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.tree import Tree

_RESTORE = (
    "move any added file away, and run `schedforge vendor` to restore the rest; to change a dependency, add a [[patch]]"
)


def prepare(
    locked: Locked, context: Context, *, reread: bool = False, repair: bool = False, pinned: Toolchain | None = None
) -> Tree:
    """Brings build/module/ up to date. A vendor tree that someone changed is an error, unless `repair` is set.

    With `reread`, no remembered hash is trusted. `pinned` is a toolchain that the caller has already checked.
    """
    project, lock = locked.project, locked.lock
    ownership.require_room(project)
    files.sweep(project.module.parent)  # a run that was killed late leaves its scratch beside a finished tree
    memo = None if reread else context.cache.memo(project.module)
    found = hash_tree(project.module, memo=memo)
    vendored = below(found, "vendor")
    present = {name: digest for name, digest in found.items() if not name.startswith("vendor/")}
    if tree_digest(vendored) == lock.digests.vendor:
        ownership.require_ours_outside_vendor(project, present)
        if not ownership.listing_file(project).exists():
            ownership.record(project, present, vendored)
    else:
        _refuse_edits(locked, vendored, repair=repair)
        ownership.require_ours(project, found, lock)
        if edits := edits_since_installed(project, vendored):
            context.events.warn(f"these edits to the vendor tree are undone: {edits}")
        vendored = _vendor_afresh(locked, context, pinned)
    own = assembly.own_files(project, locked.source)
    ownership.record(project, present.keys() | own.keys())
    assembly.synchronise(project.module, own, present)
    if present.keys() - own.keys():
        ownership.record(project, own)
    return Tree(lock, project.module, locked.compiled, module_listing(own, vendored))


def module_listing(own: dict[str, bytes], vendored: Listing) -> Listing:
    """Of the whole module, from the contents of its own files and the listing of vendor/."""
    listing = {name: sha256(content) for name, content in own.items()}
    return listing | {f"vendor/{name}": digest for name, digest in vendored.items()}


def locked_listing(locked: Locked) -> Listing | None:
    """The listing beside the tree, if it is the one whose digest the lock holds."""
    listing = ownership.installed_listing(locked.project)
    return listing if tree_digest(listing) == locked.lock.digests.vendor else None


def _refuse_edits(locked: Locked, vendored: Listing, *, repair: bool) -> None:
    """A tree that was made for this lock, and is not the locked one, was edited. One of another lock is just old."""
    expected = locked_listing(locked)
    if repair or not vendored or not expected:
        return
    raise VerificationError(f"the vendor tree differs from the lock: {_edits(expected, vendored)}", hint=_RESTORE)


def edits_since_installed(project: Project, vendored: Listing) -> str:
    """In words; empty if there are none."""
    installed = ownership.installed_listing(project)
    return _edits(installed, vendored) if vendored and installed else ""


def _edits(expected: Listing, vendored: Listing) -> str:
    return listed(f"vendor/{change}" for change in differences(expected, vendored))


def _vendor_afresh(locked: Locked, context: Context, pinned: Toolchain | None) -> Listing:
    project, lock = locked.project, locked.lock
    pin = lock.pin(machine.host())
    if not pinned or pinned.pin != pin:
        pinned = toolchain.acquire(context, pin)
    context.events.step("vendoring")
    with files.scratch(project.module.parent) as scratch:
        own = assembly.own_files(project, locked.source)
        stub = assembly.make_stub(scratch, project, modfile.decode(own["go.mod"], "go.mod"), own["go.sum"])
        go = Go(pinned.root, context)
        assembly.vendor_into(stub, go, project, lock.source.vendored, added=lock.source.from_patches, strict=False)
        if lock.source.has_includes:
            assembly.vendor_includes(stub, go)
        listing = hash_tree(stub / "vendor")
        digest = tree_digest(listing)
        if digest != lock.digests.vendor:
            changes = differences(locked_listing(locked) or listing, listing)
            raise VerificationError(
                f"vendoring gave the tree {digest}, and the lock has {lock.digests.vendor}",
                hint="Go's module cache was edited, here or where the lock was made; run `go mod verify` in both",
                detail=listed(map(str, changes)),
            )
        assembly.install_vendor(project, stub / "vendor", listing, context.cache.memo(project.module))
    return listing
