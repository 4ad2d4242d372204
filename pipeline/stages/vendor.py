"""`vendor`: restoring build/module/, checking it, or packing it into a bundle."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.building import assembly, vendoring
from pipeline.building.original import Original
from pipeline.core import files, machine, ownership
from pipeline.core.context import Context
from pipeline.core.digests import Difference, Listing, below, differences, hash_tree, sha256, tree_digest
from pipeline.core.report import Finding
from pipeline.go import toolchain
from pipeline.project.freshness import Locked
from pipeline.project.tree import Tree


def restore(locked: Locked, context: Context) -> Tree:
    return vendoring.prepare(locked, context, repair=True)


def write_bundle(locked: Locked, target: Path, host: str | None, context: Context) -> None:
    """One file from which a machine with no network and no Go can build. `host` is that machine's, or else ours."""
    from pipeline.artifacts import bundle

    # An empty file, as `mktemp` makes, holds nothing to lose.
    if ownership.is_no_plain_file(target) or (
        target.exists() and target.stat().st_size and not bundle.is_bundle(target)
    ):
        ownership.refuse([target], "name another file for the bundle")
    pinned = toolchain.acquire(context, locked.lock.pin(host or machine.host()), reread=True)
    tree = vendoring.prepare(locked, context, reread=True, repair=True, pinned=pinned)
    original = Original(locked, tree, context, pinned)
    original.require_no_other_inputs()
    for name in dist.names_of(locked.project.recipe.platforms, locked.lock.program):
        original.require_same_files(name, pinned)
    with files.replacing(target) as file:
        bundle.write(file, locked.project, tree, pinned)


def check(locked: Locked, context: Context) -> list[Finding]:
    """Reads every byte and writes none."""
    project = locked.project
    found = hash_tree(project.module)
    vendored = below(found, "vendor")
    if not vendored:
        return [Finding("missing", "error", f"there is no {project.module}/vendor yet; run `schedforge vendor`")]
    is_locked_tree = tree_digest(vendored) == locked.lock.digests.vendor
    expected = vendored if is_locked_tree else vendoring.locked_listing(locked)
    if expected is None:
        message = "the vendor tree is not the locked one, and without its listing the files cannot be named"
        return [Finding("changed", "error", f"{message}; run `schedforge vendor`")]
    wanted = vendoring.module_listing(assembly.own_files(project, locked.source), expected)
    changes = differences(wanted, found)
    missing = [change.path for change in changes if change.kind == "missing"]
    ignored = _ignored_by_git(project.module, missing, context)
    return [
        Finding(change.kind, "error", f"{change}{_likely_cause(project.module, change, wanted, ignored)}")
        for change in changes
    ]


def _likely_cause(module: Path, change: Difference, wanted: Listing, ignored: dict[str, str]) -> str:
    if change.path in ignored:
        return f": git would drop it, by the rule {ignored[change.path]}; add it with `git add -f`"
    if change.kind == "changed" and (module / change.path).is_file():
        with_lf = (module / change.path).read_bytes().replace(b"\r\n", b"\n")
        with_crlf = with_lf.replace(b"\n", b"\r\n")
        if wanted[change.path] in (sha256(with_lf), sha256(with_crlf)):
            return ": only its line ends differ, as git leaves them; put `build/** -text` in .gitattributes"
    return ""


def _ignored_by_git(module: Path, names: Sequence[str], context: Context) -> dict[str, str]:
    """The rule that ignores each of these files, unless the whole module is ignored and so was never in git."""
    git = shutil.which("git", path=context.environ.get("PATH", ""))
    if not names or not git:
        return {}
    asked = os.fsencode("".join(f"{name}\0" for name in ("go.mod", *names)))
    argv = [git, "check-ignore", "--stdin", "-z", "--verbose", "--no-index"]
    answer = subprocess.run(argv, input=asked, cwd=module, env=context.environ, capture_output=True, check=False)
    fields = os.fsdecode(answer.stdout).split("\0")[:-1]
    rules = {}
    for start in range(0, len(fields), 4):
        file, line, rule, name = fields[start : start + 4]
        rules[name] = f"`{rule}` ({file}:{line})"
    return {} if "go.mod" in rules else rules
