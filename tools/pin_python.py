"""Writes lockfiles/python.txt: one version of each package, with the hash of its wheel for every supported target."""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

from packaging.utils import canonicalize_name

from pipeline.core.files import write_atomically

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
MANYLINUX = ("manylinux2014", "manylinux_2_17", "manylinux_2_24", "manylinux_2_26", "manylinux_2_28")
SYSTEMS = (
    [f"{tag}_x86_64" for tag in MANYLINUX],
    [f"{tag}_aarch64" for tag in MANYLINUX],
    ["macosx_14_0_arm64"],
)


def choose_wheels(requirements: list[str], options: list[str]) -> dict[str, str]:
    """The SHA-256 of the wheel that pip would install for each `name==version`."""
    with tempfile.TemporaryDirectory() as target:
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed"]
        command += ["--report=-", "--only-binary=:all:", f"--target={target}", *options, *requirements]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    wheels = {}
    for wheel in report["install"]:
        pin = f"{canonicalize_name(wheel['metadata']['name'])}=={wheel['metadata']['version']}"
        wheels[pin] = wheel["download_info"]["archive_info"]["hashes"]["sha256"]
    return wheels


def main() -> None:
    pyproject = tomllib.loads(Path("pyproject.toml").read_text())
    wanted = pyproject["project"]["dependencies"] + pyproject["dependency-groups"]["dev"]
    pins = sorted(choose_wheels(wanted, []))
    hashes = defaultdict(set)
    for python in PYTHONS:
        for system in SYSTEMS:
            options = ["--no-deps", f"--python-version={python}", *(f"--platform={tag}" for tag in system)]
            for pin, digest in choose_wheels(pins, options).items():
                hashes[pin].add(f"    --hash=sha256:{digest}")
    entries = (" \\\n".join([pin, *sorted(hashes[pin])]) for pin in pins)
    text = "\n".join(["# Written by `./nox -s pins` on Python 3.11.", *entries, ""])
    write_atomically(Path("lockfiles/python.txt"), text.encode())


if __name__ == "__main__":
    main()
