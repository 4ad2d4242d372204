"""Progress as values, for a caller's callback."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pipeline.core.context import Events
from pipeline.core.report import Verdict
from pipeline.core.text import redact


class Event(NamedTuple):
    """Something that happened during a run.

    step      something has begun or been done
    warning   something needs attention, but does not stop the run
    count     `done` of at most `total` things are done; the first such event has `done` at 0
    counted   that count is over
    verdict   a check reached `verdict`, which the result holds too
    """

    kind: Literal["step", "warning", "count", "counted", "verdict"]
    message: str
    done: int = 0
    total: int = 0
    verdict: Verdict | None = None


Progress = Callable[[Event], object]


class CallbackEvents(Events):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def step(self, message: str) -> None:
        self._progress(Event("step", redact(message)))

    def warn(self, message: str) -> None:
        self._progress(Event("warning", redact(message)))

    def judged(self, verdict: Verdict) -> None:
        self._progress(Event("verdict", redact(verdict.message), verdict=verdict))

    @contextlib.contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[], None]]:
        done = 0

        def tick() -> None:
            nonlocal done
            done += 1
            self._progress(Event("count", what, done, total))

        self._progress(Event("count", what, done, total))
        try:
            yield tick
        finally:
            self._progress(Event("counted", what, done, total))
