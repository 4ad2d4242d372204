"""Prints the table of docs/performance.md. Name some of the races to run only those."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.real import Real
from benchmarks.synthetic import Synthetic
from pipeline.core import limits, machine


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        real, made = Real(Path(folder)), Synthetic(Path(folder))
        every = [real.cold, real.unchanged, real.edit, real.clone, real.lock, real.release, real.docker, real.scan]
        races = {
            race.__name__: race for race in (*every, real.memory, made.start, made.resolve, made.verify, made.scale)
        }
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("names", nargs="*", metavar="RACE", help=", ".join(races))
        names = parser.parse_args().names or list(races)
        if unknown := set(names) - races.keys():
            parser.error(f"there is no race {min(unknown)}")
        cpus, memory = machine.resources()
        print(f"{machine.host()}, {cpus} CPUs, {limits.human_size(memory)}\n")
        print("| work | schedforge | baseline | result | target, at most | |\n|---|---|---|---|---|---|", flush=True)
        for name in names:
            races[name]()


if __name__ == "__main__":
    main()
