"""Applying the recipe's patches to a vendor tree. Paths here are vendor paths: the import path, then the file.

A patch is applied to its module as that was published, whole. Only then is it known which of its files a build uses.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from pipeline.core.digests import sha256
from pipeline.core.errors import InputError
from pipeline.core.text import read_bytes
from pipeline.project import hunks, patchfile, recipe, unidiff
from pipeline.project.layout import Project
from pipeline.project.overlay import GONE, Misfit, Overlay
from pipeline.project.patchuse import Use
from pipeline.project.unidiff import FileDiff
from pipeline.project.vendortree import VendorTree

_OTHER_STRIPS = (0, 1, 2)  # two, for `git diff --no-index old new`


class Applied(NamedTuple):
    file: str
    changed: list[str]
    skipped: list[str]  # vendoring drops these: tests, docs, and packages that nothing imports
    hunks: int = 0
    skipped_hunks: int = 0


class Patched(NamedTuple):
    patches: list[Applied]
    missing_imports: list[str]  # what the patched code imports and the tree does not hold


class _Attempt(NamedTuple):
    file: str
    diffs: list[FileDiff]
    before: Overlay
    misfits: list[Misfit]


def content(path: Path) -> bytes:
    return patchfile.normalise(read_bytes(path))


def digest(path: Path) -> str:
    return "sha256:" + sha256(content(path))


def vendor_path(module: str, path: str) -> str:
    """Where a file of a module's repository lands. Kubernetes' own holds other modules too."""
    nested = re.match("staging/src/|vendor/(?!modules.txt$)", path)
    if nested and (module == recipe.KUBERNETES or path.startswith(f"vendor/{module}/")):
        return path[nested.end() :]
    return f"{module}/{path}"


def readings(project: Project, file: str, module: str) -> Iterator[list[FileDiff]]:
    """A patch's diffs with vendor paths, for each way in which its paths may be meant; the usual way first."""
    data = read_bytes(project.file(file))

    def reading(strip: int | None) -> list[FileDiff]:
        diffs = unidiff.parse(data, file, strip)
        for diff in diffs:
            names = (diff.old, diff.new, diff.other_name)
            diff.old, diff.new, diff.other_name = (path and vendor_path(module, path) for path in names)
        return diffs

    yield reading(None)
    for strip in _OTHER_STRIPS:
        with contextlib.suppress(InputError):
            yield reading(strip)


def packages_written_to(project: Project) -> set[str]:
    """Each package that a patch may be adding: it puts a new Go file there."""
    every = (readings(project, patch.file, patch.module) for patch in project.recipe.patch)
    diffs = [diff for of_patch in every for reading in of_patch for diff in reading]
    return {dirname(diff.new) for diff in diffs if diff.new and diff.new != diff.old and diff.new.endswith(".go")}


def apply_all(
    project: Project,
    vendor: Path,
    module_folder: Callable[[str], Path],
    *,
    added: Collection[str] = (),
    strict: bool = True,
) -> Patched:
    """Patches `vendor` in place. `module_folder` gives a module as it was published, whole.

    `added` are the imported packages that only a patch provides. Unless `strict`, nothing is refused: that is for a
    tree whose digest is known, and will judge the result.
    """
    tree = VendorTree(vendor, module_folder, added)
    files = Overlay(tree.original)
    attempts = []
    for patch in project.recipe.patch:
        diffs = _meant(list(readings(project, patch.file, patch.module)), files)
        before = files.copy()
        misfits = files.apply(diff for diff in diffs if any(map(tree.module_of, diff.paths)))
        attempts.append(_Attempt(patch.file, diffs, before, misfits))
    use = Use(tree, files)
    for attempt in attempts if strict else ():
        _refuse_misfits(attempt, use)
    kept = use.kept()
    return Patched([_account(attempt, kept) for attempt in attempts], tree.write(files, kept, use.packages))


def _meant(choices: list[list[FileDiff]], files: Overlay) -> list[FileDiff]:
    """The first reading under which a file that the patch changes exists."""
    for diffs in choices:
        for diff in diffs:
            if diff.old and diff.other_name and files.read(diff.old) is None and files.read(diff.other_name):
                diff.old = diff.new = diff.other_name
        if any(diff.old and files.read(diff.old) is not None for diff in diffs):
            return diffs
    return choices[0]


def _refuse_misfits(attempt: _Attempt, use: Use) -> None:
    gone = [misfit.diff for misfit in attempt.misfits if misfit.why == GONE]
    # A file that is changed in one commit and renamed in the next matters under both names.
    relevant: list[FileDiff] = []
    for diff in reversed(attempt.diffs):
        is_taken_up = diff.new and any(later.old == diff.new for later in relevant)
        is_lost = diff in gone and use.may_have_moved(diff)
        if is_taken_up or is_lost or any(map(use.matters, diff.paths)):
            relevant.append(diff)
    for misfit in attempt.misfits:
        if misfit.diff not in relevant:
            continue
        if not misfit.why.startswith(hunks.UNCERTAIN) and _can_be_undone(relevant, attempt.before):
            raise InputError(f"{attempt.file} is already in this release", hint="remove its [[patch]] from the recipe")
        raise _refusal(attempt.file, misfit)


def _refusal(patch: str, misfit: Misfit) -> InputError:
    diff, why, _ = misfit
    fault = f"{diff.old or diff.path} {why}"
    if why.startswith(hunks.ALREADY_THERE):
        reason = f"part of {patch} is already in this release: {fault}"
        return InputError(reason, hint="rebase the patch on the locked version, which drops that part")
    if diff.is_binary or diff.is_link or diff.is_unshown:
        return InputError(f"{patch} cannot be applied: {fault}", hint="take that file out of the patch")
    hint = "rebase the patch on the locked version"
    if why == GONE:
        hint += "; check that its paths start at the root of its `module`; and take out any file of a nested module"
    return InputError(f"{patch} no longer applies: {fault}", hint=hint)


def _can_be_undone(last_first: list[FileDiff], files: Overlay) -> bool:
    misfits = files.copy().apply(diff.reversed() for diff in last_first)
    return all(misfit.was_applied for misfit in misfits)


def _account(attempt: _Attempt, kept: set[str]) -> Applied:
    paths = {path for diff in attempt.diffs for path in diff.paths}
    left_out = [diff for diff in attempt.diffs if kept.isdisjoint(diff.paths)]
    return Applied(attempt.file, sorted(paths & kept), sorted(paths - kept), _count(attempt.diffs), _count(left_out))


def _count(diffs: list[FileDiff]) -> int:
    """A rename or a binary file has no hunk, and counts as one."""
    return sum(len(diff.hunks) or 1 for diff in diffs)
