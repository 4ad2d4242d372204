"""Timing commands against each other."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.core.files import remove

SCHEDFORGE = str(Path(sys.executable).with_name("schedforge"))

_OWN_PEAK = """
import re, sys
from pipeline.cli.main import main
main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


class Entrant(NamedTuple):
    commands: Sequence[Sequence[object]]
    folder: Path
    env: Mapping[str, object] = {}
    prepare: Callable[[], object] = lambda: None  # not timed
    statuses: tuple[int, ...] = (0,)

    def run(self) -> str:
        """Returns what the last command printed."""
        env = os.environ | {key: str(value) for key, value in self.env.items()}
        for command in self.commands:
            done = subprocess.run(
                list(map(str, command)), cwd=self.folder, env=env, capture_output=True, text=True, check=False
            )
            if done.returncode not in self.statuses:
                sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def time(self) -> float:
        self.prepare()
        began = time.perf_counter()
        self.run()
        return time.perf_counter() - began

    def peak_megabytes(self) -> float:
        """Of our own process, without the compilers that it starts."""
        self.prepare()
        commands = [[sys.executable, "-P", "-c", _OWN_PEAK, *command[1:]] for command in self.commands]
        return max(int(self._replace(commands=[command]).run().split()[-1]) for command in commands) * 1024 / 1e6


def removing(*paths: Path) -> Callable[[], None]:
    def prepare() -> None:
        for path in paths:
            remove(path)

    return prepare


def race(
    work: str, ours: Entrant, theirs: Entrant, rounds: int, target: float, *, by: str = "ratio", warm: bool = True
) -> None:
    """Prints a row: both medians with their ranges, and how they compare with the target."""
    times: tuple[list[float], list[float]] = ([], [])
    for number in range(-warm, rounds):
        for side in (0, 1) if number % 2 else (1, 0):
            elapsed = (ours, theirs)[side].time()
            times[side].extend([elapsed] if number >= 0 else [])
    first, second = map(statistics.median, times)
    result = first / second if by == "ratio" else first - second
    cells = (f"{statistics.median(side):.3g} s ({min(side):.3g} to {max(side):.3g})" for side in times)
    unit = "" if by == "ratio" else " s more"
    row(work, *cells, f"{result:.2f}{unit}", f"{target:g}{unit}", met=result <= target)


def row(*cells: str, met: bool) -> None:
    print("| " + " | ".join([*cells, "met" if met else "**missed**"]) + " |", flush=True)
