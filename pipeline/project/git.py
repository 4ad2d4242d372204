"""Whether the files that went into a build are those of a git commit.

`git status` cannot say: it passes over ignored files, and those marked assume-unchanged or skip-worktree. So each file
is hashed as git would store it, and compared with the commit's tree.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from pipeline.core import process
from pipeline.core.text import listed


class SourceState(NamedTuple):
    commit: str = ""
    modified: Collection[str] = ()  # the files that are not as committed, by their paths in the repository
    unknown: str = ""  # why git cannot tell whether there are others


class _CannotTellError(Exception):
    pass


class _Git(NamedTuple):
    program: str
    environ: Mapping[str, str]

    def run(self, folder: Path, *arguments: str) -> str:
        # It must not write the user's index, nor read a commit that `git replace` put in the place of ours.
        argv = [self.program, "--no-optional-locks", "--no-replace-objects", *arguments]
        outcome = process.run(argv, env=self.environ, cwd=folder)
        if outcome.status:
            first_line = outcome.stderr.strip().partition("\n")[0].removeprefix("fatal: ")
            raise _CannotTellError(f"`git {arguments[0]}` failed: {first_line}")
        return outcome.stdout


def compare_with_commit(root: Path, inputs: Collection[Path], environ: Mapping[str, str]) -> SourceState:
    """Against the commit that is checked out around `root`. An edit to any other tracked file counts too."""
    program = shutil.which("git", path=environ.get("PATH", ""))
    if not program:
        return SourceState(unknown="git is not installed")
    git = _Git(program, environ)
    try:
        top, _, commit = git.run(root, "rev-parse", "--show-toplevel", "HEAD").rstrip("\n").rpartition("\n")
    except _CannotTellError as error:
        return SourceState(unknown=str(error))
    try:
        return _compare(git, Path(top).resolve(), commit, inputs)
    except _CannotTellError as error:
        return SourceState(commit, unknown=str(error))


def ignored(folder: Path, paths: Collection[Path], environ: Mapping[str, str]) -> set[Path]:
    """Those of these files that git leaves out of the repository around `folder`. Empty where git cannot say."""
    program = shutil.which("git", path=environ.get("PATH", ""))
    if not program or not paths:
        return set()
    arguments = ("--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    try:
        names = _Git(program, environ).run(folder, *arguments, *map(str, paths)).split("\0")[:-1]
    except _CannotTellError:
        return set()
    return {Path(os.path.normpath(folder / name)) for name in names}


def _compare(git: _Git, top: Path, commit: str, inputs: Collection[Path]) -> SourceState:
    paths = {path for each in inputs for path in _file_and_links(each, top)}
    names = {path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)}
    outside = sorted(os.path.relpath(path, top) for path in paths if not path.is_relative_to(top))
    committed = _committed_blobs(git, top, commit, names)
    modified = {name for name in names if not _is_blob(top / name, committed.get(name))}
    # A file that is gone from a package changes the binary as much as one that is added.
    folders = set(map(dirname, names))
    modified |= {name for name in committed if dirname(name) in folders and not os.path.lexists(top / name)}
    status = git.run(top, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    modified |= {entry[len("XY ") :] for entry in status.split("\0") if entry}
    unknown = f"the repository does not hold {listed(outside, 3)}" if outside else ""
    return SourceState(commit, sorted(modified), unknown)


def _file_and_links(path: Path, top: Path) -> Iterator[Path]:
    """The file that a path leads to, and each link of the repository on the way there."""
    yield path.resolve()
    for step in (path, *path.parents):
        link = step.parent.resolve() / step.name
        if step.is_symlink() and link.is_relative_to(top):
            yield link


def _committed_blobs(git: _Git, folder: Path, commit: str, wanted: Collection[str]) -> dict[str, str]:
    """Each file's object id. A submodule is entered if it holds one of `wanted`."""
    blobs = {}
    for entry in git.run(folder, "ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        _, kind, object_id = details.split()
        if kind == "blob":
            blobs[name] = object_id
            continue
        inside = [path.removeprefix(f"{name}/") for path in wanted if path.startswith(f"{name}/")]
        if inside:
            nested = _committed_blobs(git, folder / name, object_id, inside)
            blobs |= {f"{name}/{path}": blob for path, blob in nested.items()}
    return blobs


def _is_blob(path: Path, object_id: str | None) -> bool:
    """Line ends may differ, as a checkout changes them. No other filter of git's is allowed for."""
    if object_id is None:
        return False
    content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    for spelling in (content, content.replace(b"\r\n", b"\n")):
        if hashlib.new(algorithm, b"blob %d\0%b" % (len(spelling), spelling)).hexdigest() == object_id:
            return True
    return False
