"""What every stage is given: the environment, the cache, and someone to tell about progress."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files
from pipeline.core.digests import sha256
from pipeline.core.errors import MachineError
from pipeline.core.report import Verdict

_MARKER = ".made-by-schedforge"


class Events:
    """Progress reports. This base ignores them."""

    def step(self, message: str) -> None:
        """Something has begun or been done."""

    def warn(self, message: str) -> None:
        """Something needs the user's attention, but does not stop the run."""

    def judged(self, verdict: Verdict) -> None:
        """A check has reached its verdict."""

    @contextlib.contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[], None]]:
        """Yields a function to call once for each of at most `total` things."""
        yield lambda: None


class Cache(NamedTuple):
    """All of it can be deleted between runs, or saved and restored by CI."""

    root: Path

    @classmethod
    def locate(cls, environ: Mapping[str, str]) -> "Cache":
        if folder := environ.get("SCHEDFORGE_CACHE_DIR"):
            return cls(Path(folder).expanduser().absolute())
        from platformdirs import user_cache_path

        return cls(user_cache_path("schedforge"))

    def area(self, name: str) -> Path:
        folder = self.root / name
        top = self.root / name.partition("/")[0]
        with self._writing():
            is_new = not top.exists()
            folder.mkdir(parents=True, exist_ok=True)
            if is_new:
                (top / _MARKER).touch()
        return folder

    def areas(self) -> list[Path]:
        """The folders that we made. SCHEDFORGE_CACHE_DIR may name a place that holds others too."""
        return sorted(marker.parent for marker in self.root.glob(f"*/{_MARKER}"))

    def memo(self, tree: Path) -> Path:
        """Where to remember the hashes of a tree's files."""
        return self.area("hashes") / sha256(bytes(tree))[:32]

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with contextlib.ExitStack() as stack:
            with self._writing():
                folder = stack.enter_context(files.scratch(self.area("scratch")))
            yield folder

    @contextlib.contextmanager
    def held(self, *, alone: bool = False, waiting: Callable[[], None] | None = None) -> Iterator[None]:
        """Any number of runs share the cache; pruning has it alone."""
        with self._writing():
            self.root.mkdir(parents=True, exist_ok=True)
        with files.locked(self.root, shared=not alone, waiting=waiting):
            yield

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MachineError(
                f"the cache at {self.root} cannot be written: {error.strerror}",
                hint="set SCHEDFORGE_CACHE_DIR to a writable folder with a few GiB free",
            ) from None


class Context(NamedTuple):
    environ: Mapping[str, str]
    cache: Cache
    events: Events = Events()
