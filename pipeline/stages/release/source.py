"""What a signed release says of its source."""

from collections.abc import Collection, Iterator
from pathlib import Path

from pipeline.core.context import Context
from pipeline.core.digests import below
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.go import modpath
from pipeline.project import git, recipe
from pipeline.project.freshness import Locked
from pipeline.project.git import SourceState
from pipeline.project.tree import Tree


def state(locked: Locked, tree: Tree, notices: Collection[Path], context: Context) -> SourceState:
    """`notices` are the project's files that the release's notices hold."""
    return git.compare_with_commit(locked.project.root, [*_inputs(locked, tree), *notices], context.environ)


def _inputs(locked: Locked, tree: Tree) -> Iterator[Path]:
    """Each of the user's files that reaches a binary or an image, or that decides what does."""
    project = locked.project
    patches = [patch.file for patch in project.recipe.patch]
    for name in (recipe.FILE_NAME, project.lock_name, *patches, *project.recipe.image_files):
        yield project.root / name
    for name in ("go.mod", "go.sum", *locked.compiled):
        yield project.source / name
    yield from _files_of_replacing_folders(project.source, tree)


def _files_of_replacing_folders(source: Path, tree: Tree) -> Iterator[Path]:
    """The originals of what was vendored from the folders that go.mod puts in the place of modules."""
    modules = tree.lock.module
    for name in below(tree.listing, "vendor"):
        path = modpath.owner(name, modules)
        if path and modules[path].is_local:
            original = source / modules[path].replace / name.removeprefix(f"{path}/")
            if original.is_file():  # unless a patch added it
                yield original


def report(found: SourceState, context: Context) -> Iterator[Verdict]:
    """A modified source is no fault, and the record says that it is modified."""
    if found.modified:
        context.events.warn(f"the source is not that of commit {found.commit[:12]}: {listed(found.modified)}")
    elif found.unknown:
        yield Verdict("source", "not checked", f"git cannot tell whether the source is committed: {found.unknown}")
    else:
        yield Verdict("source", "ok", f"every file that was compiled is that of commit {found.commit[:12]}")
