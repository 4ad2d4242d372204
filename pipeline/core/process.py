"""Child processes that end when we do."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from pipeline.core.errors import MachineError

LineHandler = Callable[[str], None]


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str
    timed_out: bool = False


@contextlib.contextmanager
def started(
    argv: Sequence[str], *, env: Mapping[str, str], cwd: Path, stdout: int | IO[bytes], stderr: int | IO[bytes]
) -> Iterator[subprocess.Popen[bytes]]:
    """A process in a group of its own, so that its children are killed with it when the block ends."""
    try:
        process = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
    except OSError as error:
        raise MachineError(
            f"{argv[0]} cannot be run: {error.strerror}", hint="run `schedforge doctor` to see what works here"
        ) from None
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                _kill_group(process)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def run(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path,
    timeout: float | None = None,
    on_line: LineHandler | None = None,
) -> Outcome:
    """Runs a command to its end. `on_line` sees each line of stderr as it comes."""
    stdout: list[bytes] = []
    stderr: list[str] = []
    expired = threading.Event()
    with started(argv, env=env, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr

        def expire() -> None:
            expired.set()
            _kill_group(process)

        reader = threading.Thread(target=stdout.extend, args=(process.stdout,), daemon=True)
        reader.start()
        with deadline(timeout, expire):
            for line in process.stderr:
                stderr.append(line.decode(errors="replace"))
                if on_line:
                    on_line(stderr[-1].rstrip("\n"))
            reader.join()
            process.wait()
    return Outcome(process.returncode, b"".join(stdout).decode(errors="replace"), "".join(stderr), expired.is_set())


@contextlib.contextmanager
def deadline(seconds: float | None, expire: Callable[[], None]) -> Iterator[None]:
    """Calls `expire`, on another thread, if the block is still running after `seconds`."""
    timer = threading.Timer(seconds or 0, expire)
    timer.daemon = True
    if seconds is not None:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
