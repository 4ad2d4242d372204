"""What this machine is, and how much of it we may use."""

import contextlib
import math
import os
from pathlib import Path
from typing import NamedTuple

_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class Resources(NamedTuple):
    cpus: int
    memory: int


def go_architecture(machine: str) -> str:
    return _GO_ARCHITECTURES.get(machine, machine)


def host() -> str:
    """This machine as Go names a toolchain's host, such as `linux-amd64`."""
    system = os.uname()
    return f"{system.sysname.lower()}-{go_architecture(system.machine)}"


def resources(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> Resources:
    """CPUs and bytes of memory, within the limits of any container that we run in."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for group in _control_groups(cgroups, membership):
        for limit in _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes"):
            memory = min(memory, limit)
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if quota[1:] and quota[0] > 0:
            cpus = min(cpus, math.ceil(quota[0] / quota[1]))
    return Resources(cpus, memory)


def _control_groups(cgroups: Path, membership: Path) -> list[Path]:
    """Our groups and their ancestors, in either version of the hierarchy."""
    groups = []
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            groups += [cgroups / controllers / folder for folder in (own, *own.parents)]
    return groups


def _numbers(*paths: Path) -> list[int]:
    """The numbers in these files, or none if one is absent or says "max"."""
    try:
        return [int(word) for path in paths for word in path.read_text().split()]
    except (OSError, ValueError):
        return []
