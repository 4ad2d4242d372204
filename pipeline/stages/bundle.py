"""`vendor --bundle` and `build --bundle`: one file from which a machine with no network and no Go can build."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.artifacts import snapshot
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.go import toolchain
from pipeline.project.freshness import Locked
from pipeline.stages import build, vendor, verify
from pipeline.stages.build import Built


def write(locked: Locked, target: Path, host: str, context: Context) -> None:
    tree = vendor.prepare(locked, context, reread=True, repair=True)
    pinned = toolchain.acquire(context, locked.lock.pin(host), reread=True)
    with files.replacing(target) as file:
        snapshot.write(file, locked.project, tree, pinned)


def build_from(
    bundle: Path, folder: Path, platforms: Sequence[str], suffix: str | None, context: Context, options: build.Options
) -> tuple[Built, list[Verdict]]:
    """Also says whether the binaries are the ones that the bundle's project recorded."""
    with context.cache.scratch() as scratch:
        project, tree, host = snapshot.read(bundle, scratch)
        if not host:
            raise InputError(f"{bundle.name} holds no toolchain", hint="make one with `schedforge vendor --bundle`")
        toolchain.adopt(context, scratch / "toolchain", tree.lock.pin(host), f"the toolchain in {bundle.name}")
        built = build.build(tree.with_suffix(suffix), folder, platforms, context, options)
        return built, verify.against_record(project.root, built.dist.inputs, built.dist.hashes)
