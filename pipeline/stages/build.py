"""`build`: dist/ from a project, from a bundle, or from what other jobs built."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.building import compiling, recorded
from pipeline.building.compiling import Built, Options
from pipeline.core import ownership
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.go import toolchain
from pipeline.project import layout
from pipeline.project.freshness import Locked


def output_folder(root: Path, output: Path | None) -> Path:
    """Where the binaries go: the place that was named, or else the project's."""
    if output:
        return output
    name = layout.folders_in(root).dist
    ownership.refuse(ownership.blocking_folder(root, name), layout.elsewhere("dist"))
    return root / name


def from_project(
    locked: Locked,
    folder: Path,
    platforms: Sequence[str],
    suffix: str | None,
    context: Context,
    options: Options,
    *,
    record: bool,
) -> Built:
    """With `record`, the digests are also noted in lockfiles/."""
    project = locked.project
    if folder.resolve().is_relative_to(project.module):
        raise InputError(f"binaries in {folder} would overlap {project.module}", hint="name a folder of their own")
    if record:
        recorded.require_room(project.root, project.recorded_sums_name)
    _, built = compiling.build_project(locked, folder, platforms, suffix, context, options)
    if record:
        recorded.record(built, project.root, project.recorded_sums_name)
    return built


def from_bundle(
    bundle: Path, folder: Path, platforms: Sequence[str], suffix: str | None, context: Context, options: Options
) -> tuple[Built, list[Verdict]]:
    """Also says whether the binaries are the ones that the bundle's project recorded."""
    from pipeline.artifacts.bundle import read

    dist.require_room(folder, ())
    with context.cache.scratch() as scratch:
        project, tree, host = read(bundle, scratch)
        if not host:
            raise InputError(f"{bundle.name} holds no toolchain", hint="make one with `schedforge vendor --bundle`")
        toolchain.adopt(context, scratch / "toolchain", tree.lock.pin(host), f"the toolchain in {bundle.name}")
        built = compiling.build(tree.with_suffix(suffix), folder, platforms, context, options)
        record = built.dist
        return built, recorded.against_record(project.root, record.inputs, record.hashes, project.recorded_sums_name)


def from_other_jobs(sources: Sequence[Path], folder: Path) -> Built:
    merged = dist.merge(sources, folder)
    return Built(folder, merged, names=sorted(merged.binaries), compiled={})
