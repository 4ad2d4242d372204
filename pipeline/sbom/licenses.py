"""The licence files that vendoring keeps for each module, and which well-known licences they are."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pipeline.go import modpath
from pipeline.project.tree import Tree

_FILE = re.compile(r"(?i)(^|/)(un)?(licen[cs]e|copying|notice|patents)[^/]*(?<!\.go)$")
_BSD = "redistribution and use in source and binary forms"
_ENDORSEMENT = "endorse or promote products"
_PHRASES = {
    "Apache-2.0": r"apache license,? version 2\.0",
    "MIT": r"permission is hereby granted, free of charge, to any person obtaining a copy of this software",
    "BSD-3-Clause": f"{_BSD}.*{_ENDORSEMENT}",
    "BSD-2-Clause": f"{_BSD}(?!.*{_ENDORSEMENT})",
    "ISC": r"permission to use, copy, modify, and(/or)? distribute this software for any purpose with or without fee",
    "MPL-2.0": r"mozilla public license,? v(ersion|\.) 2\.0",
    "Unlicense": r"free and unencumbered software released into the public domain",
}

Texts = Mapping[str, str]
"""A licence file's path, to its text."""


def of_modules(tree: Tree) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name in sorted(filter(_FILE.search, tree.listing)):
        path = name.removeprefix("vendor/")
        if path != name and (module := modpath.owner(path, tree.lock.module)):
            found.setdefault(module, {})[path] = (tree.folder / name).read_text(encoding="utf-8", errors="replace")
    return found


def of_toolchain(root: Path) -> dict[str, str]:
    return {
        f"go/{name}": (root / name).read_text(encoding="utf-8")
        for name in ("LICENSE", "PATENTS")
        if (root / name).exists()
    }


def identify(texts: Texts) -> str | None:
    """An SPDX expression for all that is recognised by its key phrase; None if nothing is."""
    plain = [" ".join(text.lower().split()) for text in texts.values()]
    names = [name for name, phrase in _PHRASES.items() if any(re.search(phrase, text) for text in plain)]
    return " AND ".join(sorted(names)) or None


def notices(sections: Iterable[tuple[str, Texts]]) -> bytes:
    parts = ["The programs of this release contain the following software.\n"]
    for title, texts in sections:
        parts.append(f"{'=' * 78}\n{title}\n{'=' * 78}\n")
        parts += [f"--- {path}\n\n{text.strip()}\n" for path, text in texts.items()] or ["No licence file was found.\n"]
    return "\n".join(parts).encode()
