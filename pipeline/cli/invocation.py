"""What a verb is run with, and how it hands that to the API."""

import contextlib
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypedDict

from pipeline import api
from pipeline.cli import render
from pipeline.cli.progress import Console


class Invocation(NamedTuple):
    environ: Mapping[str, str]
    events: Console


class Keywords(TypedDict):
    """The two that every function of the API takes."""

    environ: Mapping[str, str]
    progress: api.Progress


def keywords(context: Invocation, *, prints_verdicts: bool = False) -> Keywords:
    """With `prints_verdicts`, each verdict goes to stdout as soon as it is reached."""
    return {"environ": context.environ, "progress": _Relay(context.events, prints_verdicts)}


class _Relay:
    """Shows the API's events on the console."""

    def __init__(self, console: Console, prints_verdicts: bool) -> None:
        self._console = console
        self._prints_verdicts = prints_verdicts
        self._count = contextlib.ExitStack()
        self._tick: Callable[[], None] = lambda: None

    def __call__(self, event: api.Event) -> None:
        match event.kind:
            case "step":
                self._console.step(event.message)
            case "warning":
                self._console.warn(event.message)
            case "count" if event.done == 0:
                self._tick = self._count.enter_context(self._console.counting(event.message, event.total))
            case "count":
                self._tick()
            case "counted":
                self._count.close()
            case "verdict" if event.verdict and self._prints_verdicts:
                render.verdict(event.verdict)
