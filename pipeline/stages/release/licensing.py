"""The licence files of all that a release links, and what they let an SBOM claim."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import release
from pipeline.building.compiling import Built
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.digests import below
from pipeline.core.errors import MachineError, PipelineError
from pipeline.core.report import Verdict
from pipeline.go import buildinfo, modpath, toolchain
from pipeline.go.command import Go
from pipeline.go.modpath import STDLIB
from pipeline.go.toolchain import Toolchain
from pipeline.project import git, recipe
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.sbom import components, licensefiles, licenses
from pipeline.sbom.licenses import Texts

_INCOMPLETE = " (only the licence files that `go mod vendor` keeps)"


class Terms(NamedTuple):
    notices: bytes
    licenses: dict[str, str | None]  # an SPDX expression, by the path that a module is imported by
    verdicts: list[Verdict]
    own_files: list[Path]  # those of the project that the notices hold


def collect(project: Project, tree: Tree, built: Built, pinned: Toolchain, context: Context) -> Terms:
    linked = _linked(tree, built)
    verdicts = []
    try:
        whole = _of_published_modules(linked, tree, pinned, context)
    except PipelineError as error:
        whole = {}
        message = f"the notices may lack licence files, and the SBOMs claim no licence: {error.reason}"
        verdicts.append(Verdict("licences", "not checked", message))
    own_files: list[Path] = []
    for path, found in _in_folders(linked.keys() - {STDLIB}, project, tree, context).items():
        whole[path] = {name: licensefiles.read(file) for name, file in found.items()}
        own_files += found.values()

    vendored = licensefiles.of_vendor(tree)
    code = _code_by_module(tree)
    sections: list[tuple[str, Texts]] = [
        (f"The Go {pinned.pin.version} standard library", licenses.of_toolchain(pinned.root))
    ]
    claims: dict[str, str | None] = {}
    for path in sorted(linked.keys() - {STDLIB}):
        # The vendored copy wins: a patch may have changed it.
        texts = {**whole.get(path, {}), **vendored.get(path, {})}
        title = linked[path].title if path in whole else linked[path].title + _INCOMPLETE
        sections.append((title, {f"{path}/{name}": texts[name] for name in sorted(texts)}))
        claims[path] = licenses.covering(texts, code.get(path, {})) if path in whole else None
    return Terms(licenses.notices(sections), claims, verdicts, own_files)


def _linked(tree: Tree, built: Built) -> dict[str, components.Component]:
    """The components of every binary, by the path that each is imported by."""
    found: dict[str, components.Component] = {}
    for name in built.names:
        found |= components.by_import_path(buildinfo.read(built.folder / name), tree.lock, tree.compiled, {})
    return found


def _in_folders(paths: Collection[str], project: Project, tree: Tree, context: Context) -> dict[str, dict[str, Path]]:
    """The licence files of the project's own module, and of the folders that replace others."""
    lock = tree.lock

    def is_output(folder: Path) -> bool:
        # An earlier release has notices of its own, which must not end up in the next.
        return folder in (project.dist, project.release) or (folder / release.INPUTS).exists()

    found = {}
    for path in paths:
        if path == lock.source.module:
            folder, root, marker = project.source, project.root, project.root / recipe.FILE_NAME
        elif lock.module[path].is_local:
            folder = root = project.source / lock.module[path].replace
            marker = folder / "go.mod"
        else:
            continue
        files = licensefiles.in_project(folder, root, is_output)
        # What git ignores is private, or a tool's. That says nothing where it ignores the whole module.
        private = git.ignored(root.resolve(), [marker.resolve(), *files.values()], context.environ)
        if marker.resolve() in private:
            private = set()
        found[path] = {name: file for name, file in files.items() if file not in private}
    return found


def _of_published_modules(paths: Collection[str], tree: Tree, pinned: Toolchain, context: Context) -> dict[str, Texts]:
    """Vendoring keeps licence files by a short list of names, and only near packages. The modules have them all."""
    modules = {path: module for path, module in tree.lock.module.items() if path in paths and not module.is_local}
    names = {path: "@".join(module.origin(path)) for path, module in modules.items()}
    if not names:
        return {}
    zips = _download(names.values(), tree, pinned, context)
    return {path: licensefiles.of_zip(zips[name], name) for path, name in names.items()}


def _download(names: Collection[str], tree: Tree, pinned: Toolchain, context: Context) -> dict[str, Path]:
    """The zip of each MODULE@VERSION. Go checks it against go.sum, and fetches only what its module cache lacks."""
    go = Go(pinned.root, context) if pinned.pin.host == machine.host() else toolchain.any_installed(context)
    if not go:
        raise MachineError("no Go for this machine is at hand to fetch the modules")
    with context.cache.scratch() as folder:
        (folder / "go.mod").write_text("module licences\n")
        (folder / "go.sum").write_bytes((tree.folder / "go.sum").read_bytes())
        downloads = go.json(folder, "mod", "download", "-json", *names)
    return {f"{download['Path']}@{download['Version']}": Path(download["Zip"]) for download in downloads}


def _code_by_module(tree: Tree) -> dict[str, dict[str, Path]]:
    """For each module, the files that a build may use, by their names in the module."""
    code = {tree.lock.source.module: {name: tree.folder / name for name in tree.compiled}}
    for name in below(tree.listing, "vendor"):
        if path := modpath.owner(name, tree.lock.module):
            code.setdefault(path, {})[name.removeprefix(f"{path}/")] = tree.folder / "vendor" / name
    return code
