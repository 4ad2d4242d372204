"""The folders of a job that runs on this machine, under bwrap or not."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.context import Cache
from pipeline.sandbox.protocol import CACHE, OUTPUT, TEMP, Job


@contextlib.contextmanager
def writable_folders(job: Job, cache: Cache) -> Iterator[dict[str, Path]]:
    with cache.scratch() as scratch:
        folders = {place: scratch / Path(place).name for place in (TEMP, CACHE, OUTPUT)}
        for folder in folders.values():
            folder.mkdir()
        if job.go and job.go.keeps_cache:
            folders[CACHE] = cache.area(f"build/{job.go.key}")
        if job.output:
            folders[OUTPUT] = job.output
        yield folders
