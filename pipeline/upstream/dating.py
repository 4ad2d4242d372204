"""Finding the second at which a binary was built. Upstream stamps the wall clock, and publishes only the digest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from pipeline.core import machine
from pipeline.core.context import Events
from pipeline.go.restamp import Restamper
from pipeline.upstream.build import stamp_of

FIRST_GUESS = timedelta(seconds=1)
"""After the commit: the release job commits, and then builds."""

WINDOW = timedelta(hours=1)
"""The server programs are built first. The node and client programs are linked again later, with a new date."""

_BUILD_ID_WINDOW = timedelta(days=1)  # a try costs microseconds, and not a pass over the file


def by_digest(binary: Restamper, committed: datetime, sha256: str, events: Events) -> datetime | None:
    dates = list(_seconds(committed, WINDOW))
    events.step(f"trying each second from {stamp_of(dates[0])} to {stamp_of(dates[-1])}")
    pool = ThreadPoolExecutor(machine.resources().cpus)
    try:
        digests = pool.map(binary.digest, map(stamp_of, dates))
        return next((date for date, digest in zip(dates, digests, strict=True) if digest == sha256), None)
    finally:
        pool.shutdown(cancel_futures=True)


def by_build_id(binary: Restamper, committed: datetime, build_id: str) -> datetime | None:
    """The date is hashed into the build id, even of a program that does not hold it."""
    dates = _seconds(committed, _BUILD_ID_WINDOW)
    return next((date for date in dates if build_id.startswith(binary.action_id(stamp_of(date)))), None)


def _seconds(start: datetime, window: timedelta) -> Iterator[datetime]:
    return (start + timedelta(seconds=second) for second in range(int(window.total_seconds()) + 1))
