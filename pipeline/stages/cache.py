"""`cache`: how much we keep, and removing it."""

import re
import time
from pathlib import Path

from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.errors import InputError

_GO_ENTRY = re.compile(r"[0-9a-f]+/[0-9a-f]{2}/[0-9a-f]+-[ad]")


def sizes(context: Context, *, docker: bool) -> dict[str, int]:
    found = {area.name: sum(status.st_size for _, status in files.walk(area)) for area in context.cache.areas()}
    if docker:
        from pipeline.sandbox.engine import Engine

        engine = Engine(context)
        with engine.talking():
            found |= engine.holdings()
    return found


def prune(context: Context, days: float | None, *, docker: bool) -> None:
    """Removes everything, or only the compiled packages that no build has used for `days`."""
    if days is not None and not days >= 0:
        raise InputError(f"{days:g} is not a number of days", hint="write it as --unused 30")
    with context.cache.held(alone=True, waiting=lambda: context.events.step("waiting for other runs to finish")):
        if days is None:
            context.cache.empty()
        else:
            ours = {area.name: area for area in context.cache.areas()}
            if "build" in ours:
                _prune_unused(ours["build"], time.time() - days * 86400)
            if "scratch" in ours:
                files.sweep(ours["scratch"])
        if docker:
            from pipeline.sandbox.engine import Engine

            engine = Engine(context)
            with engine.talking():
                engine.prune()


def _prune_unused(folder: Path, cutoff: float) -> None:
    # Go touches an entry when it uses it.
    unused = [name for name, status in files.walk(folder) if status.st_mtime < cutoff]
    for name in filter(_GO_ENTRY.fullmatch, unused):
        (folder / name).unlink()
