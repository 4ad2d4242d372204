"""What a sandbox is asked to do. The environment is passed whole, and nothing turns the network on."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from pipeline.core.errors import MachineError
from pipeline.core.machine import Resources
from pipeline.core.process import LineHandler, Outcome

# Where a job sees its folders. An argument or variable may begin with one of these, alone or after `file://`.
WORK = "/sandbox/work"  # read-only; the working directory
EXTRA = "/sandbox/extra"  # read-only
GOROOT = "/sandbox/go"  # read-only
CACHE = "/sandbox/cache"
OUTPUT = "/sandbox/out"
TEMP = "/sandbox/tmp"


class GoMounts(NamedTuple):
    """A checked toolchain and vendor tree. The keys are digests, so a backend may keep copies under them."""

    root: Path
    files: Collection[str]
    key: str
    vendor_key: str
    keeps_cache: bool  # or else the job starts from an empty build cache


class Job(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    work: Path
    output: Path | None = None  # receives the files left in OUTPUT
    extra: Path | None = None
    go: GoMounts | None = None
    timeout: float | None = None

    def inputs(self) -> dict[str, Path]:
        folders = {WORK: self.work}
        if self.extra:
            folders[EXTRA] = self.extra
        return folders

    def toolchain(self) -> dict[str, Path]:
        return {GOROOT: self.go.root} if self.go else {}


class UnavailableError(MachineError):
    """This sandbox does not work here. A backend's constructor raises it after trying the real thing."""


class Sandbox(Protocol):
    name: str
    isolation: str  # in words, what a job is really kept from
    host: str  # the system that jobs run on, such as linux-amd64
    resources: Resources

    def run(self, job: Job, on_line: LineHandler | None = None) -> Outcome:
        """Runs a job to its end, and leaves nothing of it running. `on_line` sees stderr as it comes."""
