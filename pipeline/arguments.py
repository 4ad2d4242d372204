"""Checks of what a caller of `pipeline.api` passes."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.go.compiler import PLATFORMS
from pipeline.sandbox import choice

SANDBOXES = ("auto", *choice.NAMES)

StrPath = str | os.PathLike[str]


def at_most_one(**modes: object) -> None:
    given = [name for name, value in modes.items() if value]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} cannot be used together", hint="choose one")


def several(values: str | Sequence[str]) -> list[str]:
    """A lone string is one value, not a sequence of letters."""
    return [values] if isinstance(values, str) else list(values)


def platforms(names: str | Sequence[str]) -> list[str]:
    return [_one_of(name, PLATFORMS, "platform") for name in several(names)]


def sandbox(name: str) -> str:
    return _one_of(name, SANDBOXES, "sandbox")


def folder(name: StrPath) -> Path:
    """A folder that exists, by its real and absolute path."""
    if not Path(name).is_dir():
        raise InputError(f"{os.fspath(name)} is not a folder", hint="check the path")
    return Path(name).resolve()


def optional_path(name: StrPath | None) -> Path | None:
    return None if name is None else Path(name)


def optional_text(name: StrPath | None) -> str | None:
    """For what may be a path or a URL."""
    return None if name is None else os.fspath(name)


def _one_of(value: str, known: Collection[str], what: str) -> str:
    if value not in known:
        raise InputError(f"{value!r} is not a {what}", hint=f"choose from {', '.join(known)}")
    return value
