"""Unified diffs, as `git format-patch`, `git diff` under any setting, and `diff -u` write them.

Text around a diff is passed over, as git and GNU patch pass it over. Text that looks like part of a change and belongs
to no diff is refused: they would drop it.
"""

import codecs
import re
from collections.abc import Sequence

from msgspec import Struct, structs

from pipeline.core.errors import InputError
from pipeline.core.files import is_inside
from pipeline.project import patchfile
from pipeline.project.hunks import Hunk

_HINT = "write the patch again with `git format-patch`"

_HUNK = re.compile(rb"@@ -([0-9]{1,9})(?:,([0-9]{1,9}))? \+[0-9]{1,9}(?:,([0-9]{1,9}))? @@ ?(.*)", re.DOTALL)
_COMMIT = re.compile(rb"(From|commit) [0-9a-f]{40}|Subject: ")
_GIT_FIELD = re.compile(
    rb"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)"
)
_UNSHOWN = re.compile(rb"(?:Binary files|Files|Symbolic links) .+ and (?P<path>.+) differ")
_ONLY_IN = re.compile(rb"Only in (.+?)/?: (.+)")
_OTHER_FORMAT = re.compile(rb"diff --(cc|combined) |\*{15}")
# More of a hunk, and not a mail's signature, a rule or the next file.
_MORE_CHANGES = re.compile(rb"(?: .*\n)*(?!--+ ?$|--- .*\n\+\+\+ )[+-]", re.MULTILINE)
_DATE = re.compile(rb"\t.*| +[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:.*")
_EPOCH = re.compile(rb"\b19(69|70)\b")  # in some time zone; `diff -N` dates a file so that is not there
_QUOTED = re.compile(rb'"([^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*"')
_CHOPPED_LINES = 3  # mail drops the empty lines that end a patch


class FileDiff(Struct):
    old: str | None  # None for a file that is created
    new: str | None  # None for one that is deleted
    hunks: list[Hunk] = []
    is_copy: bool = False
    is_binary: bool = False
    is_link: bool = False  # or a submodule
    is_unshown: bool = False  # `diff` says that the file differs, and not how
    blob: str = ""  # the start of git's id for the old file
    commit: int = 0  # its place in a series
    other_name: str | None = None  # `diff` names two files, and the one that exists is meant

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def is_rename(self) -> bool:
        return bool(self.old and self.new) and self.old != self.new and not self.is_copy

    @property
    def paths(self) -> set[str]:
        """Those that it changes."""
        return set(filter(None, [self.new] if self.is_copy else [self.old, self.new]))

    def reversed(self) -> "FileDiff":
        undone = [hunk.reversed() for hunk in self.hunks]
        new = self.new if self.is_copy else self.old
        return structs.replace(self, old=self.new, new=new, hunks=undone, is_copy=False, blob="")


def parse(data: bytes, name: str, strip: int | None = None) -> list[FileDiff]:
    """`strip` is how many folders to take off each path, as `patch -p` does. By default that is the a/ or b/."""
    reader = _Reader(patchfile.lines(data), strip)
    try:
        diffs = reader.read()
    except ValueError as error:
        raise InputError(f"{name}:{reader.index}: {error}", hint=_HINT) from None
    if all(diff.is_unshown for diff in diffs):
        raise InputError(f"{name} holds no unified diff", hint=_HINT)
    if all(diff.is_link for diff in diffs):
        raise InputError(f"{name} changes only a symbolic link or a submodule", hint="only files can be patched")
    return diffs


class _Reader:
    def __init__(self, lines: Sequence[bytes], strip: int | None) -> None:
        self._lines = lines
        self._strip = int(_has_prefixes(lines)) if strip is None else strip
        self.index = 0  # of the next line

    def read(self) -> list[FileDiff]:
        diffs = []
        commit, is_in_message = 0, False
        while self.index < len(self._lines):
            line = self._take()
            diff = None
            if line.startswith(b"diff --git "):
                diff = self._git_diff(line.removeprefix(b"diff --git "))
            elif self._is_file_header(line) and (not is_in_message or _HUNK.match(self._peek(1))):
                diff = self._plain_diff(line)
            elif _COMMIT.match(line):
                commit, is_in_message = commit + 1, True
            elif not is_in_message:
                diff = self._remark(line)
            if diff:
                diffs.append(structs.replace(diff, commit=commit))
                is_in_message = False
        return diffs

    def _peek(self, ahead: int = 0) -> bytes:
        return b"".join(self._lines[self.index + ahead : self.index + ahead + 1])

    def _take(self) -> bytes:
        self.index += 1
        return self._peek(-1)

    def _is_file_header(self, line: bytes) -> bool:
        return line.startswith(b"--- ") and self._peek().startswith(b"+++ ")

    def _remark(self, line: bytes) -> FileDiff | None:
        """What a line between diffs says of a file."""
        if _HUNK.match(line):
            raise ValueError("this hunk follows no file's header")
        if _OTHER_FORMAT.match(line):
            raise ValueError("this is a merge's diff or a context diff, and not a unified one")
        if unshown := _UNSHOWN.fullmatch(line):
            path = _path(unshown["path"], self._strip)
        elif only := _ONLY_IN.fullmatch(line):
            path = _path(b"/".join(only.groups()), self._strip)
        else:
            return None
        return FileDiff(path, path, is_unshown=True)

    def _git_diff(self, names: bytes) -> FileDiff:
        fields = {}
        while field := _GIT_FIELD.fullmatch(self._peek()):
            fields[field[1].decode()] = field[2]
            self._take()
        is_binary = self._peek().startswith((b"GIT binary patch", b"Binary files "))
        self.index += is_binary
        moved_from, moved_to = (fields.get(f"rename {end}") or fields.get(f"copy {end}") for end in ("from", "to"))
        if self._peek().startswith(b"--- ") and self._peek(1).startswith(b"+++ "):
            diff = self._plain_diff(self._take())
        else:
            path = None if moved_to else _path(_second_name(names), self._strip)
            diff = FileDiff(
                None if "new file mode" in fields else path, None if "deleted file mode" in fields else path
            )
        if moved_from and moved_to:
            # These two lines have no prefix.
            diff.other_name = None
            diff.old, diff.new = (_path(name, max(0, self._strip - 1)) for name in (moved_from, moved_to))
        if not diff.path:
            raise ValueError("this header names no file")
        diff.is_copy = "copy from" in fields
        diff.is_binary = is_binary
        modes = [value.split(b" ")[-1] for key, value in fields.items() if key.endswith(("mode", "index"))]
        diff.is_link = b"120000" in modes or b"160000" in modes
        diff.blob = fields.get("index", b"").partition(b"..")[0].decode(errors="replace")
        return diff

    def _plain_diff(self, line: bytes) -> FileDiff:
        before, after = line.removeprefix(b"--- "), self._take().removeprefix(b"+++ ")
        new = _path(after, self._strip)
        # The original may have been anywhere, such as in Go's module cache.
        is_from_outside = new and before.startswith((b"/", b"../")) and not before.startswith(b"/dev/null")
        old = new if is_from_outside else _path(before, self._strip)
        other_name = None
        hunks = self._hunks()
        if not hunks or not (old or new):
            raise ValueError("a file's header is followed by no hunk")
        if old and new and old != new:
            # `diff -u x.orig x` and `diff -u x x.new` rename nothing.
            meant, other_name = (old, new) if new.startswith(old) else (new, old)
            old = new = meant
        if _is_dated_as_absent(before) and not any(hunk.old for hunk in hunks):
            old = None
        elif _is_dated_as_absent(after) and not any(hunk.new for hunk in hunks):
            new = None
        return FileDiff(old, new, hunks, other_name=other_name)

    def _hunks(self) -> list[Hunk]:
        hunks = []
        while self._peek().startswith(b"@@ "):
            hunks.append(self._hunk())
            while self.index < len(self._lines) and not self._peek():
                self._take()
        return hunks

    def _hunk(self) -> Hunk:
        header = _HUNK.match(self._take())
        if not header:
            raise ValueError("a malformed hunk header")
        start, old_count, new_count = int(header[1]), int(header[2] or 1), int(header[3] or 1)
        old: list[bytes] = []
        new: list[bytes] = []
        signs = b""
        sides_of = {b" ": (old, new), b"-": (old,), b"+": (new,)}
        while len(old) < old_count or len(new) < new_count:
            line = self._take()
            # Editors strip the lone space of an empty context line, and the space before a tab.
            line = b" " + line if line[:1] in (b"", b"\t") else line
            if line[:1] not in sides_of or self.index > len(self._lines) + _CHOPPED_LINES:
                raise ValueError("this hunk has fewer lines than its header says")
            lacks_newline = self._peek().startswith(b"\\")
            for side in sides_of[line[:1]]:
                side.append(line[1:] + (b"" if lacks_newline else b"\n"))
            signs += line[:1]
            self.index += lacks_newline
        if (len(old), len(new)) != (old_count, new_count) or not signs.strip():
            raise ValueError(f"this hunk has {'more' if signs.strip() else 'fewer'} lines than its header says")
        if _MORE_CHANGES.match(b"\n".join(self._lines[self.index : self.index + 10])):
            raise ValueError("this hunk has more lines than its header says")
        first_line = max(0, start - 1 if old else start)  # a hunk that only adds names the line before it
        leading_context, trailing_context = len(signs) - len(signs.lstrip()), len(signs) - len(signs.rstrip())
        return Hunk(
            first_line,
            old,
            new,
            ends_file=bool(leading_context) and not trailing_context,
            starts_file=leading_context < trailing_context and not first_line,
            heading=header[4].strip(),
        )


def _has_prefixes(lines: Sequence[bytes]) -> bool:
    """Under diff.noprefix, git names a file the same on both sides; or a renamed one as its `rename from` does."""
    text = b"\n".join(lines)
    headers = re.findall(rb"(?m)^diff --git (.+)(?:\n(?:\w+ mode|similarity).*)*(?:\n(?:rename|copy) from (.+))?", text)
    if not headers:
        # `diff -u pkg/x.go.orig pkg/x.go` has the same first folder on both sides.
        return not re.search(rb"(?m)^--- ([^/\s]+/).*\n\+\+\+ \1", text)
    return not all(names.startswith(moved + b" ") if moved else _is_doubled(names) for names, moved in headers)


def _is_doubled(names: bytes) -> bool:
    half = names[: len(names) // 2]
    return names == half + b" " + half


def _second_name(names: bytes) -> bytes:
    """Of a `diff --git` line for a file that keeps its name, which may hold spaces."""
    halves = [(names[: space.start()], names[space.end() :]) for space in re.finditer(rb" ", names)]
    for first, second in halves:
        if first == second or (b"/" in first and first.partition(b"/")[2] == second.partition(b"/")[2]):
            return second
    return names.rpartition(b" ")[2]


def _is_dated_as_absent(field: bytes) -> bool:
    date = _DATE.search(field)
    return bool(date and _EPOCH.search(date[0]))


def _path(field: bytes, strip: int) -> str | None:
    field = _DATE.sub(b"", field).rstrip(b"\r")
    if field.startswith(b'"'):
        if not _QUOTED.fullmatch(field.rstrip()):
            raise ValueError("this file's name is not quoted as git quotes one")
        # git's quoting is C's. Each escape stands for a byte, which Latin-1 leaves as it is.
        field = codecs.decode(field.rstrip()[1:-1], "unicode_escape").encode("latin-1")
    text = field.decode().rstrip()
    if text == "/dev/null":
        return None
    steps = re.sub("/+", "/", text).split("/")
    path = "/".join(steps[min(strip, len(steps) - 1) :]).removeprefix("./")
    if steps[0] in ("", "..") or not is_inside(path) or not path.isprintable():
        raise ValueError(f"the path {text!r} is outside the tree")
    return path
