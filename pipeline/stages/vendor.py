"""`vendor`: build/module/, a plain Go module that is what the lock says."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import (
    Difference,
    Listing,
    below,
    differences,
    format_listing,
    hash_tree,
    parse_listing,
    sha256,
    tree_digest,
)
from pipeline.core.errors import VerificationError
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import modfile, toolchain
from pipeline.go.command import Go
from pipeline.project.freshness import Locked
from pipeline.project.tree import Tree
from pipeline.stages import assembly

_RESTORE = "run `schedforge vendor` to restore it; to change a dependency, add a [[patch]]"


def prepare(locked: Locked, context: Context, *, reread: bool = False, repair: bool = False) -> Tree:
    """Brings build/module/ up to date. A vendor tree that someone changed is an error, unless `repair` is set."""
    project, lock = locked.project, locked.lock
    found = hash_tree(project.module, memo=None if reread else context.cache.memo(project.module))
    vendored = below(found, "vendor")
    if tree_digest(vendored) != lock.digests.vendor:
        if vendored and (expected := _recorded_listing(locked)):
            changes = (f"vendor/{change}" for change in differences(expected, vendored))
            reason = f"the vendor tree differs from the lock: {listed(changes)}"
            if not repair:
                raise VerificationError(reason, hint=_RESTORE)
            context.events.warn(reason)
        vendored = _vendor_afresh(locked, context)
    elif not assembly.listing_file(project).exists():
        files.write_atomically(assembly.listing_file(project), format_listing(vendored))
    own = assembly.own_files(project, locked.source)
    assembly.synchronise(project.module, own, {name: found[name] for name in found if not name.startswith("vendor/")})
    return Tree(lock, project.module, locked.compiled, _whole(own, vendored))


def check(locked: Locked, context: Context) -> list[Finding]:
    """Reads every byte and writes none."""
    project = locked.project
    found = hash_tree(project.module)
    if not (vendored := below(found, "vendor")):
        return [Finding("missing", "error", "there is no build/module/vendor yet; run `schedforge vendor`")]
    expected = vendored if tree_digest(vendored) == locked.lock.digests.vendor else _recorded_listing(locked)
    if expected is None:
        message = "the vendor tree is not the locked one, and no listing of that is here to name the files"
        return [Finding("changed", "error", f"{message}; run `schedforge vendor`")]
    wanted = _whole(assembly.own_files(project, locked.source), expected)
    changes = differences(wanted, found)
    ignored = _ignored_by_git(project.module, [change.path for change in changes if change.kind == "missing"], context)
    return [
        Finding(change.kind, "error", f"{change}{_cause(project.module, change, wanted, ignored)}")
        for change in changes
    ]


def _whole(own: dict[str, bytes], vendored: Listing) -> Listing:
    listing = {name: sha256(content) for name, content in own.items()}
    return listing | {f"vendor/{name}": digest for name, digest in vendored.items()}


def _recorded_listing(locked: Locked) -> Listing | None:
    """The listing beside the tree, if it is the one whose digest the lock holds."""
    path = assembly.listing_file(locked.project)
    listing = parse_listing(path.read_bytes().replace(b"\r\n", b"\n")) if path.exists() else {}
    return listing if tree_digest(listing) == locked.lock.digests.vendor else None


def _vendor_afresh(locked: Locked, context: Context) -> Listing:
    project, lock = locked.project, locked.lock
    go = Go(toolchain.acquire(context, lock.pin(machine.host())).root, context)
    context.events.step("vendoring")
    with files.scratch(project.module.parent) as scratch:
        own = assembly.own_files(project, locked.source)
        stub = assembly.make_stub(scratch, project, modfile.decode(own["go.mod"], "go.mod"), own["go.sum"])
        assembly.vendor_into(stub, go, project, lock.source.vendored)
        listing = hash_tree(stub / "vendor")
        if (digest := tree_digest(listing)) != lock.digests.vendor:
            changes = differences(_recorded_listing(locked) or listing, listing)
            raise VerificationError(
                f"vendoring gave the tree {digest}, and the lock has {lock.digests.vendor}",
                hint="Go's module cache was edited, here or where the lock was made; run `go mod verify` in both",
                detail=listed(map(str, changes)),
            )
        assembly.install_vendor(project, stub / "vendor", listing)
    return listing


def _cause(module: Path, change: Difference, wanted: Listing, ignored: dict[str, str]) -> str:
    if change.path in ignored:
        return f": git would drop it, by the rule {ignored[change.path]}; add it with `git add -f`"
    if change.kind == "changed" and (module / change.path).is_file():
        unix = (module / change.path).read_bytes().replace(b"\r\n", b"\n")
        if wanted[change.path] in (sha256(unix), sha256(unix.replace(b"\n", b"\r\n"))):
            return ": only its line ends differ, as git leaves them; put `build/** -text` in .gitattributes"
    return ""


def _ignored_by_git(module: Path, names: Sequence[str], context: Context) -> dict[str, str]:
    """The rule that ignores each of these files, unless the whole module is ignored and so was never in git."""
    if not names or not (git := shutil.which("git", path=context.environ.get("PATH", ""))):
        return {}
    asked = os.fsencode("".join(f"{name}\0" for name in ("go.mod", *names)))
    argv = [git, "check-ignore", "--stdin", "-z", "--verbose", "--no-index"]
    answer = subprocess.run(argv, input=asked, cwd=module, env=context.environ, capture_output=True, check=False)
    fields = os.fsdecode(answer.stdout).split("\0")
    rules = {name: f"`{rule}` ({file}:{line})" for file, line, rule, name in zip(*[iter(fields)] * 4, strict=False)}
    return {} if "go.mod" in rules else rules
