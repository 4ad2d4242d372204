"""`build`: dist/ from a project, from a bundle, or from what other jobs built."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.building import compiling, recorded, vendoring
from pipeline.building.compiling import Built, Options
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.go import toolchain
from pipeline.project.freshness import Locked


def from_project(
    locked: Locked, platforms: Sequence[str], suffix: str | None, context: Context, options: Options, *, record: bool
) -> Built:
    """With `record`, the digests are also noted in lockfiles/."""
    project = locked.project
    tree = vendoring.prepare(locked, context).with_suffix(suffix)
    built = compiling.build(tree, project.dist, platforms, context, options)
    if record:
        recorded.record(built, project.root)
    return built


def from_bundle(
    bundle: Path, folder: Path, platforms: Sequence[str], suffix: str | None, context: Context, options: Options
) -> tuple[Built, list[Verdict]]:
    """Also says whether the binaries are the ones that the bundle's project recorded."""
    from pipeline.artifacts.bundle import read

    with context.cache.scratch() as scratch:
        project, tree, host = read(bundle, scratch)
        if not host:
            raise InputError(f"{bundle.name} holds no toolchain", hint="make one with `schedforge vendor --bundle`")
        toolchain.adopt(context, scratch / "toolchain", tree.lock.pin(host), f"the toolchain in {bundle.name}")
        built = compiling.build(tree.with_suffix(suffix), folder, platforms, context, options)
        return built, recorded.against_record(project.root, built.dist.inputs, built.dist.hashes)


def from_other_jobs(sources: Sequence[Path], folder: Path) -> Built:
    merged = dist.merge(sources, folder)
    return Built(folder, merged, names=sorted(merged.binaries), compiled={})
