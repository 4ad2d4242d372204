"""`doctor`: what this machine can do, found by trying."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from pipeline.core import limits, machine
from pipeline.core.context import Context
from pipeline.core.errors import PipelineError
from pipeline.core.http import HttpError
from pipeline.core.report import Verdict
from pipeline.go import toolchain
from pipeline.go.command import Go
from pipeline.go.proxy import Proxies
from pipeline.go.settings import installed_roots
from pipeline.project import freshness, recipe
from pipeline.project.layout import Project
from pipeline.sandbox import choice
from pipeline.sandbox.protocol import UnavailableError
from pipeline.testcluster import store
from pipeline.testcluster.controlplane import find_program

_OPTIONAL = {
    "etcd": "check --cluster, which can also build its own",
    "kube-apiserver": "check --cluster, which can also build its own",
    "qemu-aarch64": "check on another platform's binary",
    "cosign": "signing with a KMS key",
}
_PROBED_MODULE = recipe.KUBERNETES


def examine(root: Path, context: Context, *, offline: bool) -> Iterator[Verdict]:
    """What is merely absent is "not checked"; "failed" is for what is set up and does not work."""
    cpus, memory = machine.resources()
    yield Verdict("machine", "ok", f"{machine.host()}, {cpus} CPUs, {limits.human_size(memory)} of memory")
    try:
        with context.cache.scratch() as scratch:
            free = shutil.disk_usage(scratch).free
    except PipelineError as error:
        yield _failure("cache", error)
        return
    yield Verdict("cache", "ok", f"{context.cache.root}, {limits.human_size(free)} free")
    yield from _sandboxes(context)
    yield _installed_go(context)
    if (root / recipe.FILE_NAME).exists():
        yield from _project(root, context)
    if offline:
        yield Verdict("proxy", "not checked", "--offline")
    else:
        yield from _network(context)
    for name, use in _OPTIONAL.items():
        if found := find_program(name, context.environ):
            yield Verdict("program", "ok", found)
        else:
            yield Verdict("program", "not checked", f"{name} is not installed; it is for {use}")
    for folder, record in store.all_whole(context.cache):
        yield Verdict("cluster", "ok", f"a control plane for {record.kubernetes}, built by Go {record.go}: {folder}")


def _failure(check: str, error: PipelineError) -> Verdict:
    return Verdict(check, "failed", error.reason, f"hint: {error.hint}")


def _sandboxes(context: Context) -> Iterator[Verdict]:
    for name in choice.NAMES:
        try:
            yield Verdict(name, "ok", choice.open_sandbox(name, context).isolation)
        except UnavailableError as error:
            yield Verdict(name, "not checked", error.reason, f"hint: {error.hint}")


def _installed_go(context: Context) -> Verdict:
    installed = [f"{toolchain.installed_version(path)} at {path}" for path in installed_roots(context.environ)]
    if not installed:
        return Verdict("go", "not checked", "none is installed")
    return Verdict("go", "ok", ", ".join(installed))


def _project(root: Path, context: Context) -> Iterator[Verdict]:
    try:
        lock = freshness.require_fresh(Project.read(root)).lock
        yield Verdict("lock", "ok", "it matches the recipe and the module")
        found = toolchain.find(context, lock.pin(machine.host()), reread=True)
    except PipelineError as error:
        yield _failure("project", error)
        return
    if isinstance(found, toolchain.Toolchain):
        source = lock.go.toolchain[machine.host()].source
        yield Verdict("toolchain", "ok", f"{found.root} has the locked digest (source: {source})")
    elif found:
        yield Verdict("toolchain", "failed", "; ".join(found))
    else:
        yield Verdict("toolchain", "not checked", "`build` will download it")


def _network(context: Context) -> Iterator[Verdict]:
    """Our client and Go's are tried apart, since a company's settings can reach one and miss the other."""
    try:
        proxies = Proxies(context.environ)
    except PipelineError as error:
        yield _failure("proxy", error)
        return
    locations = [entry.location for entry in proxies.entries if entry.location not in ("direct", "off")]
    for location in locations:
        yield _try_proxy(proxies, location)
    go = toolchain.any_installed(context)
    if locations and go:
        yield _try_go(go, context)
    else:
        yield Verdict("go network", "not checked", "that needs an installed Go and a proxy in GOPROXY")


def _try_proxy(proxies: Proxies, location: str) -> Verdict:
    try:
        proxies.probe(location, _PROBED_MODULE)
    except HttpError as error:
        if error.status not in (404, 410):
            return _failure("proxy", error)
        return Verdict("proxy", "ok", f"{location} answers, without Kubernetes")
    return Verdict("proxy", "ok", f"{location} answers")


def _try_go(go: Go, context: Context) -> Verdict:
    try:
        with context.cache.scratch() as nowhere:
            tags = go.run(nowhere, "list", "-m", "-versions", "-retracted", _PROBED_MODULE).split()[1:]
    except PipelineError as error:
        return Verdict("go network", "failed", error.reason, error.detail)
    return Verdict("go network", "ok" if tags else "failed", f"go lists {len(tags)} versions of {_PROBED_MODULE}")
