"""What an SBOM describes: one binary and its components. Every field comes from the inputs, none from the clock."""

import uuid
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from pipeline.core.digests import Listing
from pipeline.go.buildinfo import BuildInfo
from pipeline.go.modpath import STDLIB
from pipeline.project.lock import Lock, Module, Patch
from pipeline.project.recipe import PLACEHOLDER_MODULE
from pipeline.project.tree import Tree


class Component(NamedTuple):
    path: str  # where the code really comes from: for a fork, the fork
    version: str
    h1: str = ""
    license: str | None = None
    replaces: str = ""  # the purl of the module that it stands in for
    patches: tuple[Patch, ...] = ()

    @property
    def purl(self) -> str:
        return purl(self.path, self.version)

    @property
    def title(self) -> str:
        changes = [f"replaces {self.replaces}"] if self.replaces else []
        changes += [f"patched by {patch.file} ({patch.digest})" for patch in self.patches]
        return "; ".join([f"{self.path} {self.version}".strip(), *changes])


class Subject(NamedTuple):
    name: str
    version: str
    sha256: str
    date: str
    components: list[Component]
    settings: tuple[tuple[str, str], ...] = ()  # the platform and flags, as Go recorded them

    @property
    def serial(self) -> uuid.UUID:
        return uuid.uuid5(uuid.NAMESPACE_URL, f"schedforge:{self.name}:{self.sha256}")


def purl(path: str, version: str) -> str:
    package = f"pkg:golang/{quote(path)}"
    return f"{package}@{quote(version)}" if version else package


def of_binary(info: BuildInfo, tree: Tree, licenses: Mapping[str, str | None]) -> list[Component]:
    return list(by_import_path(info, tree.lock, tree.compiled, licenses).values())


def by_import_path(
    info: BuildInfo, lock: Lock, compiled: Listing, licenses: Mapping[str, str | None]
) -> dict[str, Component]:
    """Go, the modules and their versions are as the binary says. It knows no hashes or patches, and the lock does."""
    found = {STDLIB: Component(STDLIB, info.go, license="BSD-3-Clause")}
    for path, linked in sorted(info.modules.items()):
        module = Module(linked.version, lock.module[path].h1, replace=linked.replace)
        origin, version = module.origin(path)
        replaces = purl(path, module.version) if module.is_substituted(path) else ""
        found[path] = Component(origin, version, module.h1, licenses.get(path), replaces, tuple(lock.patches_of(path)))
    # A stock scheduler's module is a name that we made up, around a main.go that we wrote.
    is_only_ours = info.main_module == PLACEHOLDER_MODULE and compiled.keys() <= lock.digests.generated.keys()
    if info.main_module and not is_only_ours:
        found[info.main_module] = Component(info.main_module, "", license=licenses.get(info.main_module))
    return found
