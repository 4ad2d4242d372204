"""What every stage is given: the environment, the cache, and someone to tell about progress."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core import environment, files, ownership
from pipeline.core.digests import sha256
from pipeline.core.errors import MachineError
from pipeline.core.report import Verdict

_MARKER = ".made-by-schedforge"
_ELSEWHERE = "set SCHEDFORGE_CACHE_DIR to a folder of its own"
# What stands directly in an area: names made of digests, scratch folders, and a few that Go or we choose.
_OUR_ENTRY = re.compile(
    rf"[0-9a-f]+(\.files)?|{files.SCRATCH_NAME}|{re.escape(_MARKER)}|README|trim\.txt|blobs|govulncheck-v[\w.-]+"
)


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
        if folder := environment.setting(environ, "SCHEDFORGE_CACHE_DIR"):
            return cls(Path(folder).expanduser().absolute())
        from platformdirs import user_cache_path

        return cls(user_cache_path("schedforge"))

    def area(self, name: str) -> Path:
        """A folder of ours, which may be a few levels down. The top one is marked before anything is put in it."""
        top = self.root / name.partition("/")[0]
        with self._writing():
            ownership.refuse(ownership.blocking_folder(self.root, name), _ELSEWHERE)
            if not (top / _MARKER).exists():
                self._claim(top)
            (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    @staticmethod
    def _claim(top: Path) -> None:
        top.mkdir(parents=True, exist_ok=True)
        # The marker is looked for last, since another run may be claiming the folder at this moment.
        if any(top.iterdir()) and not (top / _MARKER).exists():
            ownership.refuse([top], _ELSEWHERE)
        (top / _MARKER).touch()

    def areas(self) -> list[Path]:
        """The folders that we made. SCHEDFORGE_CACHE_DIR may name a place that holds others too."""
        marked = (marker.parent for marker in self.root.glob(f"*/{_MARKER}"))
        return sorted(area for area in marked if not area.is_symlink())

    def empty(self) -> None:
        """Removes our folders, unless someone has put a file of their own in one."""
        entries = [entry for area in self.areas() for entry in area.iterdir() if not ownership.is_litter(entry.name)]
        ownership.refuse((entry for entry in entries if not _OUR_ENTRY.fullmatch(entry.name)), _ELSEWHERE)
        for area in self.areas():
            # The marker goes last, so that a folder which is half removed is still known for ours.
            for entry in list(area.iterdir()):
                if entry.name != _MARKER:
                    files.remove(entry)
            files.remove(area)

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
