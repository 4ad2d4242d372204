"""Kubernetes' own build command, in a sandbox."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from pipeline.core.context import Events
from pipeline.core.digests import hash_tree, tree_digest
from pipeline.go import restamp, versions
from pipeline.go.command import Go
from pipeline.go.compiler import Compiler, Flags
from pipeline.go.toolchain import Toolchain
from pipeline.kubernetes import scheduler
from pipeline.sandbox.protocol import WORK, Sandbox
from pipeline.upstream import workspace
from pipeline.upstream.release import Release


class Order(NamedTuple):
    """All that decides a binary, beside the toolchain."""

    release: Release
    package: str
    platform: str
    commit: str
    date: datetime


class Linked(NamedTuple):
    compiled: int  # packages
    link_inputs: bytes  # as `restamp` takes them


def stamp_of(date: datetime) -> str:
    return f"{date.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def open_compiler(release: Release, root: Path, sandbox: Sandbox, pinned: Toolchain, *, keeps_cache: bool) -> Compiler:
    vendor_digest = tree_digest(hash_tree(root / "vendor"))
    return Compiler(sandbox, pinned, root, vendor_digest, _flags(release), keeps_cache)


def build(order: Order, compiler: Compiler, go: Go, target: Path, events: Events) -> Linked:
    """`target` lies in a folder of its own. `go` only counts the packages."""
    release = order.release
    tags = f"-tags={','.join(release.scripts.tags)}"
    settings = workspace.settings(compiler.module) | compiler.flags.target(order.platform)
    total = len(go.run(compiler.module, "list", tags, "-deps", order.package, env=settings).split())
    checkout = {
        "CHECKOUT_COMMIT": order.commit,
        "CHECKOUT_TIME": str(int(release.committed.timestamp())),
        "CHECKOUT_TAG": release.version,
    }
    arguments = ["-installsuffix=static", "-trimpath", tags, f"-ldflags=all={_stamps(order)} -s -w", order.package]
    env = workspace.settings(WORK) | checkout | restamp.SHOW_HASHING
    with events.counting(f"building {target.name} {release.version} for {order.platform}", total) as tick:
        compiled = compiler.go_build(arguments, order.platform, target, tick, helpers=["git"], env=env)
    return Linked(compiled.packages, restamp.link_inputs(compiled.printed))


def _flags(release: Release) -> Flags:
    """Upstream generates DWARF and then strips it. Leaving it out, as we do, would show in build info."""
    return structs.replace(scheduler.flags("off"), tags=tuple(release.scripts.tags), dwarf=True)


def _stamps(order: Order) -> str:
    version, scripts = order.release.version, order.release.scripts
    values = scheduler.stamp(version, order.commit, stamp_of(order.date), modified=False).variables
    if versions.is_prerelease(version):
        values["gitMinor"] += "+"
    return " ".join(
        f"-X {package}.{key}={values[key]}" for key in scripts.stamp_keys for package in scripts.stamp_packages
    )
