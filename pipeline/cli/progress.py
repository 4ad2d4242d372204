"""Progress on stderr: a bar on a terminal, and otherwise a few plain lines."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from pipeline.core.context import Events
from pipeline.core.text import redact

_PLAIN_STEPS = 4


class Console(Events):
    def __init__(self) -> None:
        self._said: set[str] = set()

    def step(self, message: str) -> None:
        """Stages do not know what others have said, so a line is printed once."""
        if message not in self._said:
            self._said.add(message)
            print(redact(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        self.step(f"warning: {message}")

    @contextlib.contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[], None]]:
        if sys.stderr.isatty():
            from rich import console, progress

            columns = (
                progress.TextColumn(what),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
            )
            with progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=2
            ) as bar:
                task = bar.add_task(what, total=total)
                yield lambda: bar.advance(task)
            return
        done = 0

        def tick() -> None:
            nonlocal done
            done += 1
            if done % max(total // _PLAIN_STEPS, 100) == 0:
                print(f"  {done} of {total} packages", file=sys.stderr)

        self.step(what)
        yield tick
