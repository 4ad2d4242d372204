"""Files with diffs applied to them, in memory. A diff that does not fit is noted: its file may not matter."""

import hashlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pipeline.project import hunks
from pipeline.project.unidiff import FileDiff

GONE = "is not in this version of its module"


class Misfit(NamedTuple):
    diff: FileDiff
    why: str  # in words that follow the file's name
    was_applied: bool  # though perhaps not where it was meant


class Overlay:
    def __init__(self, original: Callable[[str], bytes | None]) -> None:
        """`original` gives None for a file that does not exist."""
        self._original = original
        self.changes: dict[str, bytes | None] = {}

    def read(self, path: str) -> bytes | None:
        return self.changes[path] if path in self.changes else self._original(path)

    def copy(self) -> "Overlay":
        other = Overlay(self._original)
        other.changes = dict(self.changes)
        return other

    def apply(self, diffs: Iterable[FileDiff]) -> list[Misfit]:
        misfits = []
        for commit in _commits(diffs):
            # A file is renamed or copied as it was before its commit, and its old name is free for another.
            before = self.copy()
            self.changes |= {diff.old: None for diff in commit if diff.old and diff.is_rename}
            for diff in commit:
                content = before.read(diff.old) if diff.old else b""
                if failure := self._change(diff, content):
                    misfits.append(Misfit(diff, failure, was_applied=False))
                elif content and not _is_blob(content, diff.blob) and (doubt := hunks.doubt(content, diff.hunks)):
                    misfits.append(Misfit(diff, doubt, was_applied=True))
        return misfits

    def _change(self, diff: FileDiff, content: bytes | None) -> str:
        """Returns why it could not, or nothing."""
        if obstacle := _obstacle(diff):
            return obstacle
        if content is None and diff.hunks and not any(hunk.old or hunk.start for hunk in diff.hunks):
            content = b""  # `diff` did not mark the file as new
        if content is None:
            return GONE
        after = hunks.apply(content, diff.hunks)
        if after is None:
            return hunks.failure(content, diff.hunks)
        if diff.new and diff.new != diff.old and self.read(diff.new):
            return f"{hunks.ALREADY_THERE} this content" if self.read(diff.new) == after else "exists already"
        if after and not diff.new:
            return "holds more than the patch deletes"
        self.changes[diff.path] = after if diff.new else None
        return ""


def _commits(diffs: Iterable[FileDiff]) -> list[list[FileDiff]]:
    """Where diffs were simply joined, the next commit begins with one that takes up an earlier one's result."""
    commits: list[list[FileDiff]] = []
    for diff in diffs:
        last = commits[-1] if commits else []
        is_continuation = diff.old and not diff.is_copy and any(other.new == diff.old for other in last)
        if not last or last[0].commit != diff.commit or is_continuation:
            commits.append([])
        commits[-1].append(diff)
    return commits


def _obstacle(diff: FileDiff) -> str:
    if diff.is_binary:
        return "is a binary file, and only text can be patched"
    if diff.is_link:
        return "is a symbolic link or a submodule, which Go does not vendor"
    return "is named without its changes; `diff` needs -N and -a" if diff.is_unshown else ""


def _is_blob(content: bytes, abbreviated: str) -> bool:
    """Whether this is the very file that git made the diff from."""
    stored = b"blob %d\0%b" % (len(content), content)
    return bool(abbreviated) and hashlib.sha1(stored, usedforsecurity=False).hexdigest().startswith(abbreviated)
