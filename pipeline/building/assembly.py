"""Putting a vendored module together. `lock` and `vendor` both do it this way, so they get the same tree.

`go` works on a stub: the project's go.mod and go.sum, and one file that holds the imports. What is vendored thus
depends on the lock alone, and a failure leaves the project's own files untouched.
"""

import functools
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from pipeline.building import ownership
from pipeline.core import files
from pipeline.core.digests import Listing, remember, sha256
from pipeline.core.errors import InputError
from pipeline.core.text import read_text
from pipeline.go import gofile, modedit, modfile
from pipeline.go.command import Go
from pipeline.go.modsyntax import statements
from pipeline.project import patches
from pipeline.project.layout import Project
from pipeline.project.patches import Patched
from pipeline.project.source import Source
from pipeline.project.vendortree import VendorTree

_IMPORTS = "schedforge_imports.go"


def make_stub(scratch: Path, project: Project, go_mod: str, go_sum: bytes) -> Path:
    """Links stand in for the folders that `replace` lines name, so that those lines need no rewriting."""
    replaces = modfile.parse(go_mod).replaces
    folders = [entry.new for entry in replaces if entry.is_local and entry.new.startswith(".")]
    # The stub lies deep enough that each `..` stays inside the scratch folder.
    depth = max((folder.split("/").count("..") for folder in folders), default=0)
    stub = scratch.joinpath("stub", *["_"] * depth)
    stub.mkdir(parents=True)
    for folder in sorted(map(os.path.normpath, folders), key=len):
        link = Path(os.path.normpath(stub / folder))
        if stub.is_relative_to(link):
            reason = f"go.mod replaces a module with {folder}, a folder that holds the module itself"
            raise InputError(reason, hint="require a version instead: `schedforge audit --fix --sibling BRANCH`")
        is_linked = any(path.is_symlink() for path in (link, *link.parents) if path.is_relative_to(scratch))
        if not is_linked:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(project.source / folder)
    (stub / "go.mod").write_bytes(modfile.encode(go_mod))
    (stub / "go.sum").write_bytes(go_sum)
    return stub


def write_imports(stub: Path, imports: Collection[str]) -> None:
    # Behind a build tag, since a main package can be named but not imported.
    (stub / _IMPORTS).write_text(gofile.importing("stub", sorted(imports), "//go:build tools\n\n"))


def vendor_into(
    stub: Path, go: Go, project: Project, imports: Collection[str], *, added: Collection[str] = (), strict: bool = True
) -> Patched:
    """Makes `stub/vendor`, patched. `added` and `strict` are as for `patches.apply_all`."""
    write_imports(stub, set(imports) - set(added))
    text = modfile.read_text(stub / "go.mod")
    # Tools are not part of any build, and are left out.
    tools = {statement.line for statement in statements(text, "go.mod") if statement.verb == "tool" and statement.words}
    (stub / "go.mod").write_bytes(modfile.encode(modedit.drop_lines(text, tools)))
    go.run(stub, "mod", "vendor")
    (stub / "vendor").mkdir(exist_ok=True)
    (stub / "vendor/modules.txt").touch()
    if not project.recipe.patch:
        return Patched([], [])
    return patches.apply_all(project, stub / "vendor", module_folders(stub, go), added=added, strict=strict)


def module_folders(stub: Path, go: Go) -> Callable[[str], Path]:
    """A function that gives a module of the stub's go.mod as it was published, whole."""

    def where(module: str) -> str:
        return go.run(stub, "list", "-mod=mod", "-m", "-f={{.Dir}}", module).strip()

    @functools.cache
    def module_folder(module: str) -> Path:
        folder = where(module)
        if not folder:
            go.run(stub, "mod", "download", module)
        return Path(folder or where(module))

    return module_folder


def vendor_includes(stub: Path, go: Go) -> bool:
    """Adds the files that vendored assembly includes from other folders, and says whether there were any."""
    return VendorTree(stub / "vendor", module_folders(stub, go)).add_includes()


def install_vendor(project: Project, vendor: Path, listing: Listing, memo: Path | None = None) -> None:
    """Moves a tree that was just hashed into build/module/. With `memo`, the next verb need not hash it again.

    All that the module holds must be known to be ours.
    """
    if memo:
        remember(vendor, listing, memo, prefix="vendor/")
    module = project.module
    own = [name for name, _ in files.walk(module, skip=["vendor"])]
    module.mkdir(exist_ok=True)
    # The record changes while there is no tree, so that it never describes another.
    with files.scratch(module.parent) as trash:
        if (module / "vendor").exists():
            (module / "vendor").rename(trash / "old")
        ownership.record(project, {*own, "go.mod"}, listing)
        # The go.mod keeps a module that contains build/ from seeing these files as its own.
        (module / "go.mod").touch()
        vendor.rename(module / "vendor")


def own_files(project: Project, source: Source) -> dict[str, bytes]:
    """All that the module holds beside vendor/."""
    go_mod = (project.source / "go.mod").read_bytes().replace(b"\r\n", b"\n")
    module_files = {"go.mod": go_mod, "go.sum": read_text(project.source / "go.sum").encode()}
    return module_files | {name: source.content(name) for name in source.files} | source.include_stamps


def synchronise(folder: Path, wanted: Mapping[str, bytes], present: Listing) -> None:
    """Makes the files outside vendor/ exactly `wanted`, given the listing of those that are there."""
    for name in present.keys() - wanted.keys():
        (folder / name).unlink()
    for name, content in wanted.items():
        if present.get(name) != sha256(content):
            files.remove(folder / name)  # it may be a folder that has just been emptied
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
