"""Progress on stderr: a bar on a terminal, and otherwise a few plain lines."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from pipeline import api

_PLAIN_LINES = 4


class Console:
    def __init__(self) -> None:
        self._said: set[str] = set()

    def step(self, message: str) -> None:
        """Stages do not know what others have said, so a line is printed once."""
        if message not in self._said:
            self._said.add(message)
            print(api.redact(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        self.step(f"warning: {message}")

    def counting(self, what: str, total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
        """Yields a function to call once for each of at most `total` things."""
        if sys.stderr.isatty():
            return _bar(what, total)
        self.step(what)
        return contextlib.nullcontext(_plain_counter(total))


@contextlib.contextmanager
def _bar(what: str, total: int) -> Iterator[Callable[[], None]]:
    from rich import console, progress

    columns = (
        progress.TextColumn(what),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(what, total=total)
        yield lambda: bar.advance(task)


def _plain_counter(total: int) -> Callable[[], None]:
    interval = max(total // _PLAIN_LINES, 100)
    done = 0

    def tick() -> None:
        nonlocal done
        done += 1
        if done % interval == 0:
            print(f"  {done} of {total} packages", file=sys.stderr)

    return tick
