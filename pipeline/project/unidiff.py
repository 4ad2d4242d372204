"""Unified diffs, as `git format-patch`, `git diff` and `diff -u` write them.

A hunk applies where all of its context matches, at the place nearest to its line number; there is no fuzz.
"""

import codecs
import re
from collections.abc import Sequence

from msgspec import Struct

from pipeline.core.errors import InputError
from pipeline.core.files import is_inside

_HUNK = re.compile(rb"@@ -([0-9]{1,9})(?:,([0-9]{1,9}))? \+[0-9]{1,9}(?:,([0-9]{1,9}))? @@")
_GIT_HEADER = re.compile(rb'diff --git ("?a/.+?) ("?b/.+)')
_STRAY_CHANGE = re.compile(rb"(?!-- ?$|--- .*\n\+\+\+ )[+-]", re.MULTILINE)  # not a signature or the next file
_HINT = "write the patch again with `git format-patch`"


class Hunk(Struct, frozen=True):
    start: int  # the index of its first line in the old file
    old: list[bytes]
    new: list[bytes]
    ends_file: bool  # it has context before its change and none after

    def reversed(self) -> "Hunk":
        return Hunk(self.start, self.new, self.old, self.ends_file)


class FileDiff(Struct):
    old: str | None  # None for a file that is created
    new: str | None  # None for one that is deleted
    hunks: list[Hunk] = []
    is_copy: bool = False
    is_binary: bool = False

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def normalise(data: bytes) -> bytes:
    """Undoes what an editor or a checkout does. A CR that only the patched file's own lines carry stays."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if re.search(rb"(?m)^(diff --git|\+\+\+) .*\r$", data):
        data = data.replace(b"\r\n", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def parse(data: bytes, name: str) -> list[FileDiff]:
    lines = normalise(data).split(b"\n")[:-1]
    diffs: list[FileDiff] = []
    index, in_header = 0, False
    while index < len(lines):
        line, index = lines[index], index + 1
        try:
            if header := _GIT_HEADER.fullmatch(line):
                diffs.append(FileDiff(_path(header[1]), _path(header[2])))
                in_header = True
            elif line.startswith(b"--- ") and lines[index : index + 1] and lines[index].startswith(b"+++ "):
                if not in_header:
                    diffs.append(FileDiff(None, None))
                diffs[-1].old, diffs[-1].new = _path(line[4:]), _path(lines[index][4:])
                if not in_header and diffs[-1].old and diffs[-1].new:
                    diffs[-1].old = diffs[-1].new  # `diff -u x.orig x` renames nothing
                index, in_header = index + 1, False
                if not diffs[-1].path or not lines[index:] or not _HUNK.match(lines[index]):
                    raise ValueError("a file's header is followed by no hunk")
            elif line.startswith(b"@@ ") and diffs:
                hunk, index = _hunk(lines, index - 1)
                diffs[-1].hunks.append(hunk)
            elif in_header:
                in_header = _read_git_header(diffs[-1], line)
        except ValueError as error:
            raise InputError(f"{name}:{index}: {error}", hint=_HINT) from None
    if not diffs:
        raise InputError(f"{name} holds no unified diff", hint=_HINT)
    return diffs


def _read_git_header(diff: FileDiff, line: bytes) -> bool:
    """Whether the line still belongs to the header."""
    if re.search(rb"(mode|^index \S+) 1[26]0000$", line):
        raise ValueError("the patch changes a symbolic link or a submodule")
    if line.startswith(b"new file mode"):
        diff.old = None
    elif line.startswith(b"deleted file mode") and diff.old:
        diff.new = None
    diff.is_copy |= line.startswith(b"copy from ")
    diff.is_binary |= line.startswith((b"GIT binary patch", b"Binary files "))
    return line.startswith((b"new ", b"deleted ", b"old ", b"index ", b"similarity ", b"dissim", b"rename ", b"copy "))


def _path(field: bytes) -> str | None:
    field = field.partition(b"\t")[0].rstrip()
    if field.startswith(b'"'):
        field = re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), field.strip(b'"'))
    text = field.decode()
    if text == "/dev/null":
        return None
    first, _, path = text.partition("/")
    if first in ("", "..") or not is_inside(path) or not path.isprintable():
        raise ValueError(f"the path {text!r} is outside the tree, or lacks its a/ or b/ prefix")
    return path


def _hunk(lines: Sequence[bytes], index: int) -> tuple[Hunk, int]:
    header = _HUNK.match(lines[index])
    if not header:
        raise ValueError("a malformed hunk header")
    start, old_count, new_count = int(header[1]), int(header[2] or 1), int(header[3] or 1)
    old: list[bytes] = []
    new: list[bytes] = []
    signs = b""
    # Editors strip the lone space of an empty context line.
    sides_of = {b" ": (old, new), b"": (old, new), b"-": (old,), b"+": (new,)}
    while len(old) < old_count or len(new) < new_count:
        index += 1
        if index >= len(lines) or lines[index][:1] not in sides_of:
            raise ValueError("this hunk has fewer lines than its header says")
        sign = lines[index][:1] or b" "
        lacks_newline = index + 1 < len(lines) and lines[index + 1].startswith(b"\\")
        for side in sides_of[sign]:
            side.append(lines[index][1:] + (b"" if lacks_newline else b"\n"))
        signs += sign
        index += lacks_newline
    following = b"\n".join(lines[index + 1 : index + 3])
    if (len(old), len(new)) != (old_count, new_count) or _STRAY_CHANGE.match(following):
        raise ValueError("this hunk has more lines than its header says")
    first_line = start - 1 if old else start  # a hunk that only adds names the line before it
    ends_file = signs.startswith(b" ") and not signs.endswith(b" ")
    return Hunk(max(0, first_line), old, new, ends_file), index + 1


def apply(content: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """The patched content, or None if a hunk matches nowhere."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    result: list[bytes] = []
    done = drift = 0
    for hunk in hunks:
        last = len(lines) - len(hunk.old)
        candidates = range(max(done, last) if hunk.ends_file else done, last + 1)
        place = _nearest_match(lines, hunk.old, candidates, hunk.start + drift)
        if place is None:
            return None
        result += lines[done:place] + hunk.new
        done, drift = place + len(hunk.old), place - hunk.start
    return b"".join(result + lines[done:])


def _nearest_match(lines: Sequence[bytes], wanted: Sequence[bytes], candidates: range, expected: int) -> int | None:
    def matches(place: int) -> bool:
        return all(lines[place + offset] == line for offset, line in enumerate(wanted))

    if expected in candidates and matches(expected):
        return expected
    return min(filter(matches, candidates), key=lambda place: abs(place - expected), default=None)
