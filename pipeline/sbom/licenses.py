"""Which well-known licences a module's files are, and the notices that hold their texts.

A wrong claim does more harm than none. So a file is recognised only if all of it is accounted for: with the known texts
taken out, what is left must be no more than titles, copyright lines and a few names.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pipeline.sbom import licensefiles

Texts = Mapping[str, str]
"""A licence file's path, to its text."""


class _Passage(NamedTuple):
    """A known text, by its first and last words. One with a clause added is too long to match."""

    license: str | None  # None for boilerplate that names no licence by itself
    first: str
    last: str = ""
    most_words: int = 0  # between the two

    @property
    def pattern(self) -> str:
        return rf"{self.first}(?: \w+){{0,{self.most_words}}}? {self.last}" if self.last else self.first


_BSD = "redistribution and use in source and binary forms"
_BSD_END = "possibility of such damages?"
_MIT = "permission is hereby granted free of charge to any person obtaining a copy"
_ISC = "permission to use copy modify and (?:or )?distribute this software for any purpose with or without fee"
_APACHE = "apache license version 2 0"
# In this order: whole texts, then the phrases that are enough where a file only names its licence.
_PASSAGES = (
    _Passage(
        "Apache-2.0", "terms and conditions for use reproduction and", "such warranty or additional liability", 1420
    ),
    _Passage(None, "appendix how to apply the apache license", "within third party archives", 85),
    _Passage("Apache-2.0", f"licensed under the {_APACHE}", "limitations under the license", 75),
    _Passage("MIT", _MIT, "dealings in the (?:software|materials)", 150),
    _Passage("BSD-3-Clause", rf"{_BSD}(?: \w+){{0,105}}? endorse or promote products", _BSD_END, 130),
    _Passage("BSD-2-Clause", _BSD, _BSD_END, 182),
    _Passage("ISC", _ISC, "performance of this software", 95),
    _Passage(
        "MPL-2.0",
        "mozilla public license version 2 0 1 definitions",
        "exhibit b incompatible with secondary licenses notice",
        2400,
    ),
    _Passage(
        None,
        "this source code form is incompatible with secondary licenses as defined by the",
    ),
    _Passage("Unlicense", "this is free and unencumbered software released", "dealings in the software", 185),
    _Passage("Apache-2.0", _APACHE),
    _Passage("MIT", f"{_MIT}(?: of this software(?: and associated documentation files(?: the software)?)?)?"),
    _Passage("ISC", _ISC),
    _Passage("MPL-2.0", "mozilla public license v(?:ersion)? 2 0"),
)
_COPYRIGHT_LINE = re.compile(r"(?im)^\W*(portions )?(copyright\W*(c\)|[0-9]{4}|yyyy|the\b)|©|c\) [0-9]{4}).{0,120}$")
_TITLE_WORDS = re.compile(
    r"\b(all rights reserved|end of terms and conditions|for more information please refer to"
    r"|the|an?|of|and|is|under|licen[cs]e[ds]?|version|january|copyright|spdx|identifier|https?|www|org"
    r"|mit|expat|bsd|isc|apache|mozilla|unlicense|new|revised|simplified|clause|[0-9a-f]*[0-9][0-9a-f]*)\b"
)
# There is room for a name or two, as in "Widget is licensed under", and not for a sentence of other terms.
_MOST_OTHER_WORDS = 6
_OTHER_TERMS = re.compile(
    r"\b(no|not|non|or|only|but|unless|except\w*|either|dual|use[ds]?|requires?|must|may|shall|files?|parts?|other"
    r"|paid|(non)?commercial\w*|proprietary|confidential|public|[al]?gpl\w*|business|commons|elastic)\b"
)
_HEADER_BYTES = 2048
_SPDX_HEADER = re.compile(rb"SPDX-License-Identifier:[ \t]*([^\r\n*]+)")


def of_toolchain(root: Path) -> dict[str, str]:
    present = [name for name in ("LICENSE", "PATENTS") if (root / name).exists()]
    return {f"go/{name}": (root / name).read_text(encoding="utf-8") for name in present}


def identify(texts: Texts) -> str | None:
    """An SPDX expression for files that all apply. None unless each of them is recognised."""
    recognised = [_recognise(text) for text in texts.values()]
    return _expression(set().union(*recognised)) if all(recognised) else None


def _recognise(text: str) -> set[str]:
    """The licences that a file consists of. Empty if it holds anything else."""
    rest = " ".join(re.findall(r"[a-z0-9]+", _COPYRIGHT_LINE.sub("", text).lower()))
    found = set()
    for passage in _PASSAGES:
        rest, count = re.subn(passage.pattern, "", rest)
        if count and passage.license:
            found.add(passage.license)
    rest = _TITLE_WORDS.sub("", rest)
    if len(rest.split()) > _MOST_OTHER_WORDS or _OTHER_TERMS.search(rest):
        return set()
    return found


def covering(texts: Texts, code: Mapping[str, Path]) -> str | None:
    """An SPDX expression that covers all of a module's `code`, or None. Both are by name within the module."""
    by_scope: dict[str | None, list[str]] = {}
    for name, text in texts.items():
        by_scope.setdefault(licensefiles.scope(name), []).append(text)
    sources = [name for name in code if not licensefiles.is_license_file(name)]
    found: set[str] = set()
    in_force = set()
    for folder in {PurePosixPath(name).parent for name in sources}:
        scopes = by_scope.keys() & {str(folder), *map(str, folder.parents)}
        if not scopes:
            return None
        in_force |= scopes
    for scope in in_force:
        alternatives = {frozenset(_recognise(text)) for text in by_scope[scope]}
        # Different licences side by side may be a choice, or may all apply.
        if len(alternatives) > 1 or not all(alternatives):
            return None
        found.update(*alternatives)
    if any(not _declared_in(code[name]) <= found for name in sources):
        return None
    return _expression(found)


def _declared_in(source: Path) -> set[str]:
    """The licences that a source file's own header names."""
    with source.open("rb") as file:
        header = _SPDX_HEADER.search(file.read(_HEADER_BYTES))
    return set(header[1].decode(errors="replace").strip().split(" AND ")) if header else set()


def _expression(names: set[str]) -> str | None:
    return " AND ".join(sorted(names)) or None


def notices(sections: Iterable[tuple[str, Texts]]) -> bytes:
    rule = "=" * 78
    parts = ["The programs of this release contain the following software.\n"]
    for title, texts in sections:
        parts.append(f"{rule}\n{title}\n{rule}\n")
        parts += [f"--- {path}\n\n{text.strip()}\n" for path, text in texts.items()]
        if not texts:
            parts.append("No licence file was found.\n")
    return "\n".join(parts).encode()
