"""Which etcd and kube-apiserver `check --cluster` starts: installed ones, or ones that we build.

Ours are built as a project like any other, with the user's Go and our usual flags. So they share compiled packages
with the scheduler, as a build in Kubernetes' own workspace would not.
"""

import math
import re
from pathlib import Path
from typing import NamedTuple

import tomli_w

from pipeline.artifacts import dist
from pipeline.building import compiling, vendoring
from pipeline.building.compiling import Options
from pipeline.building.plan import Planner, commit
from pipeline.core import files, machine, process
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError
from pipeline.go import versions
from pipeline.project import freshness, recipe
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.testcluster import controlplane, store

EMULATION_REACH = 3  # minors

# The kind `scheduler` is what gives a program Kubernetes' version stamps.
_PROGRAMS = [
    {"name": "etcd", "package": "go.etcd.io/etcd/server/v3"},
    {"name": "kube-apiserver", "package": f"{recipe.KUBERNETES}/cmd/kube-apiserver", "kind": "scheduler"},
    {
        "name": "kube-controller-manager",
        "package": f"{recipe.KUBERNETES}/cmd/kube-controller-manager",
        "kind": "scheduler",
    },
]
_CPU_MINUTES = 5  # to build all three, once the scheduler's packages are compiled


class Request(NamedTuple):
    origin: str | None  # "built" or "installed"; by default the second, if they suit
    planner: Planner


class Programs(NamedTuple):
    etcd: str
    apiserver: str


def release_of(lock: Lock) -> str:
    if not lock.kubernetes or not any(program.kind == "scheduler" for program in lock.program.values()):
        raise InputError("this project builds no scheduler", hint="leave out --cluster")
    return lock.kubernetes.version


def require_within_reach(served: int, release: str) -> None:
    own = versions.line(release)[1]
    if own - served > EMULATION_REACH:
        hint = f"install kube-apiserver 1.{own - EMULATION_REACH} or newer, or pass --control-plane built"
        raise MachineError(f"kube-apiserver 1.{served} is too old for a 1.{own} scheduler", hint=hint)


def installed(lock: Lock, origin: str | None, context: Context) -> Programs | None:
    """None if ours are to be used. It is quick, so that a refusal costs no build."""
    release = release_of(lock)
    if not machine.host().startswith("linux-"):
        raise MachineError("--cluster runs the scheduler on this machine, which is not Linux", hint="leave it out")
    if origin == "built":
        return None
    try:
        programs = Programs(*controlplane.programs(context.environ))
        asked = process.run([programs.apiserver, "--version"], env={}, cwd=Path("/"), timeout=30)
        if asked.status:
            hint = "mend it, or pass --control-plane built"
            raise MachineError(f"{programs.apiserver} does not run", hint=hint, detail=asked.stderr)
        if served := re.search(r"v1\.([0-9]+)\.", asked.stdout):
            require_within_reach(int(served[1]), release)
    except MachineError as error:
        if origin == "installed":
            raise
        context.events.step(f"{error.reason}; a control plane built from Kubernetes {release} is used instead")
        return None
    return programs


def built(lock: Lock, planner: Planner, context: Context, options: Options) -> Programs:
    """From the cache; or else they are built into it."""
    release, pin = release_of(lock), lock.pin(machine.host())
    folder = store.place(context.cache, release, pin)
    with files.locked(folder.parent, waiting=lambda: context.events.step("waiting for another run's control plane")):
        if not store.open_if_whole(folder, context.cache):
            minutes = math.ceil(_CPU_MINUTES / machine.resources().cpus) + 1
            names = ", ".join(program["name"] for program in _PROGRAMS)
            context.events.step(f"building {names} for Kubernetes {release}, once: about {minutes} minutes here")
            with files.scratch(folder.parent) as scratch:
                store.keep(_build(lock, scratch, planner, context, options), folder, release, pin)
    return Programs(str(folder / "etcd"), str(folder / "kube-apiserver"))


def _build(lock: Lock, root: Path, planner: Planner, context: Context, options: Options) -> Path:
    """Returns the folder of the programs."""
    wanted = {
        "go": lock.go.version,
        "kubernetes": release_of(lock),
        "platforms": [compiling.native_platform()],
        "toolchain": {host: entry.h1 for host, entry in lock.go.toolchain.items()},
        "program": _PROGRAMS,
    }
    (root / recipe.FILE_NAME).write_text(tomli_w.dumps(wanted))
    project = Project.read(root)
    with planner(project, context) as plan:
        commit(project, plan)
    tree = vendoring.prepare(freshness.require_fresh(project), context, reread=True)
    made = compiling.build(tree, project.dist, [compiling.native_platform()], context, options)
    return (made.folder / dist.name_of(machine.host(), "etcd")).parent
