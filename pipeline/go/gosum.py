"""go.sum: lines of `MODULE VERSION[/go.mod] HASH`. Order, repeats, blank lines and spacing mean nothing."""

import re

from pipeline.core.errors import InputError
from pipeline.core.text import refuse_merge_markers
from pipeline.go import dirhash

Sums = dict[str, str]
"""`MODULE VERSION` or `MODULE VERSION/go.mod`, to its h1."""

_HINT = "restore go.sum from version control, or delete the line and run `schedforge lock`"


def parse(text: str, name: str = "go.sum") -> Sums:
    refuse_merge_markers(text, name)
    sums: Sums = {}
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        if not fields:
            continue
        if len(fields) != 3 or not re.fullmatch(dirhash.PATTERN, fields[2]):
            raise InputError(f"{name}:{number}: expected a module, a version and an h1 hash", hint=_HINT)
        key = f"{fields[0]} {fields[1]}"
        if sums.setdefault(key, fields[2]) != fields[2]:
            raise InputError(f"{name}:{number}: a second, different hash for {key}", hint=_HINT)
    return sums
