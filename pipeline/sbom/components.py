"""What an SBOM describes: one binary and its components. Every field comes from the inputs, none from the clock."""

import uuid
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import quote

from pipeline.go.modpath import STDLIB
from pipeline.project.lock import Lock, Patch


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

    @property
    def serial(self) -> uuid.UUID:
        return uuid.uuid5(uuid.NAMESPACE_URL, f"schedforge:{self.name}:{self.sha256}")


def purl(path: str, version: str) -> str:
    package = f"pkg:golang/{quote(path)}"
    return f"{package}@{quote(version)}" if version else package


def components(linked: Iterable[str], lock: Lock, licenses: Mapping[str, str | None]) -> list[Component]:
    """Which modules comes from the binary; what they are, from the lock."""
    found = [Component(STDLIB, lock.go.version, license="BSD-3-Clause")]
    for path in sorted(linked):
        module = lock.module[path]
        origin, version = module.origin(path)
        replaces = purl(path, module.version) if module.is_substituted(path) else ""
        found.append(Component(origin, version, module.h1, licenses.get(path), replaces, tuple(lock.patches_of(path))))
    return found
