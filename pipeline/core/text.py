"""Reading text as people and editors save it, and wording lists for messages."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from pipeline.core import limits
from pipeline.core.errors import InputError

_MERGE_MARKER = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# UTF-32 first: its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_bytes(path: Path, limit: int = limits.TEXT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} does not exist", hint="check the path") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder", hint="name a file") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than {limits.human_size(limit)}", hint="check that it is the right file")
    return data


def decode(data: bytes, name: str) -> str:
    """UTF-8, or UTF-16 or UTF-32 with a byte order mark, as text with LF line ends."""
    encoding = next((encoding for marks, encoding in _BYTE_ORDER_MARKS if data.startswith(marks)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: this is not UTF-8 text", hint="save the file as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{name}: this is not UTF-8 text; it holds NUL bytes", hint="save the file as UTF-8")
    return re.sub(r"\r+\n?", "\n", text)


def read_text(path: Path, limit: int = limits.TEXT_BYTES) -> str:
    return decode(read_bytes(path, limit), str(path))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def refuse_merge_markers(text: str, name: str, hint: str = "finish the merge") -> None:
    if marker := _MERGE_MARKER.search(text):
        raise InputError(f"{name}:{line_at(text, marker.start())}: a merge conflict marker was left here", hint=hint)


def redact(text: str) -> str:
    """The text without the user and password of any URL in it."""
    return _URL_CREDENTIALS.sub("***@", text)


def listed(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def last_words(log: str, most: int = 12) -> str:
    """The end of a Go program's log, or the beginning of its panic, which is where the cause is."""
    panic = re.search(r"(?m)^(panic|fatal error): |Observed a panic", log)
    if panic:
        return "\n".join(log[panic.start() :].splitlines()[:most])
    return "\n".join(log.splitlines()[-most:])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
