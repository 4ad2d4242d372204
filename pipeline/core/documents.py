"""TOML and JSON as typed values, with errors that name the line."""

import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from pipeline.core import limits
from pipeline.core.errors import InputError
from pipeline.core.text import refuse_merge_markers

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_KEY_PART = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_KEY = rf"{_KEY_PART}(?:\s*\.\s*{_KEY_PART})*"
_TABLE_LINE = re.compile(rf"\s*(\[\[?)\s*({_KEY})\s*\]")
_KEY_LINE = re.compile(rf"\s*({_KEY})\s*=")
_LOOKALIKES = {"\u201c\u201d\u2018\u2019": "a curly quote", "\u00a0\u200b\ufeff": "an invisible character"}


def parse_toml(text: str, name: str) -> dict[str, Any]:
    refuse_merge_markers(text, name)
    too_deep = InputError(f"{name}: nested more than {limits.NESTING} deep", hint="check that it is the right file")
    # tomllib takes quadratic time on a long dotted key, and recurses on brackets.
    if re.search(rf"(?:\.\s*+{_KEY_PART}\s*+){{{limits.NESTING}}}", text):
        raise too_deep
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise _syntax_error(text, name, str(error)) from None
    if _depth(data) > limits.NESTING:
        raise too_deep
    return data


def _depth(data: object) -> int:
    level = [data]
    depth = 0
    while level:
        level = [child for item in level for child in _children(item)]
        depth += 1
    return depth


def _children(item: object) -> Iterable[object]:
    if isinstance(item, dict):
        return item.values()
    return item if isinstance(item, list) else ()


def _syntax_error(text: str, name: str, message: str) -> InputError:
    lines = text.split("\n")
    place = re.search(r"at line (\d+)", message)
    number = int(place[1]) if place else len(lines)
    hint = 'write `key = "value"`, with text in straight quotes and each key once'
    for characters, what in _LOOKALIKES.items():
        if any(character in lines[number - 1] for character in characters):
            hint = f"the line holds {what}; type it again"
    return InputError(f"{name}:{number}: not valid TOML: {message.partition(' (at ')[0]}", hint=hint)


def toml_line(text: str, path: KeyPath) -> int:
    """The line that sets `path`, or failing that the nearest table or key around it."""
    table: KeyPath = ()
    seen: dict[KeyPath, int] = {}
    best_line, best_length = 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := _TABLE_LINE.match(line):
            here = table = _split_key(header[2])
            if header[1] == "[[":
                seen[table] = seen.get(table, -1) + 1
                here = table = (*table, seen[table])
        elif key := _KEY_LINE.match(line):
            here = (*table, *_split_key(key[1]))
        else:
            continue
        length = min(len(here), len(path))
        if here[:length] == path[:length] and length > best_length:
            best_line, best_length = number, length
    return best_line


def _split_key(key: str) -> KeyPath:
    return tuple(part.strip("\"'") for part in re.findall(_KEY_PART, key))


def explain(error: msgspec.ValidationError) -> tuple[str, KeyPath]:
    """msgspec's complaint, apart from the place that it is about."""
    message, _, place = str(error).partition(" - at `")
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", place.partition("[...]")[0])
    return message, tuple(key or int(index) for key, index in steps)


def parse_json(data: bytes, shape: type[T], name: str, hint: str = "get the file again") -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"{name} cannot be read: {error}", hint=hint) from None


def dump_json(value: object) -> bytes:
    """The same bytes for the same value, on any machine."""
    return json.dumps(msgspec.to_builtins(value), indent=2, sort_keys=True).encode() + b"\n"
