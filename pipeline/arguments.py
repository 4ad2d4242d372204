"""Checks of what a caller of `pipeline.api` passes."""

import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import ParamSpec, TypeVar

from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.go.compiler import PLATFORMS
from pipeline.sandbox import choice

CONTROL_PLANES = ("built", "installed")
SANDBOXES = ("auto", *choice.NAMES)

StrPath = str | os.PathLike[str]


_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def none_empty(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Refuses an empty value for any parameter. It is most often an unset variable, so it never means the default."""

    @functools.wraps(function)
    def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        by_position = zip(function.__code__.co_varnames, args, strict=False)
        for name, value in (*by_position, *kwargs.items()):
            if name != "environ" and _is_empty(value):
                raise InputError(f"`{name}` was given an empty value", hint="give it one, or leave it out")
        return function(*args, **kwargs)

    return checked


def _is_empty(value: object) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_is_empty, value))
    return isinstance(value, str) and not value.strip()


def name_unused(context: Context, why: str, **options: object) -> None:
    """Warns of each of these options that was given, and that means nothing in this call."""
    for name, is_given in options.items():
        if is_given:
            context.events.warn(f"--{name.replace('_', '-')} is not used {why}")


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


def control_plane(name: str | None) -> str | None:
    return name and _one_of(name, CONTROL_PLANES, "control plane")


def folder(name: StrPath) -> Path:
    """A folder that exists, by its real and absolute path."""
    if not Path(name).is_dir():
        raise InputError(f"{os.fspath(name)} is not a folder", hint="check the path")
    return Path(name).resolve()


def output_folder(name: StrPath | None) -> Path | None:
    """Absolute, and with a link at its end left for the owner's check to see."""
    if name is None:
        return None
    path = Path(name).absolute()
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def optional_path(name: StrPath | None) -> Path | None:
    return None if name is None else Path(name)


def optional_text(name: StrPath | None) -> str | None:
    """For what may be a path or a URL."""
    return None if name is None else os.fspath(name)


def _one_of(value: str, known: Collection[str], what: str) -> str:
    if value not in known:
        raise InputError(f"{value!r} is not a {what}", hint=f"choose from {', '.join(known)}")
    return value
