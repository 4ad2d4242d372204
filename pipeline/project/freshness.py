"""Whether a lock still stands for its project. It reads files, and needs neither Go nor the network."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.core.context import Context
from pipeline.core.digests import Listing, digest_of
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import listed, read_text
from pipeline.go import gosum, modfile
from pipeline.go.modfile import ModFile
from pipeline.project import consistency, layout, patches, replacements
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.source import Source

_RELOCK = "run `schedforge lock`, and review what it changes"


class Locked(NamedTuple):
    """A project whose lock is fresh."""

    project: Project
    lock: Lock
    source: Source  # with the recipe's tests
    compiled: Listing  # the source files that reach a binary


class StaleLockError(VerificationError):
    def __init__(self, causes: list[str]) -> None:
        super().__init__(f"the lock is stale: {'; '.join(causes)}", hint=_RELOCK)
        self.causes = causes


class NewImportError(StaleLockError):
    def __init__(self, packages: list[str], importer: str) -> None:
        super().__init__([f"new import {listed(packages)}; run `lock`"])
        self.hint = f"the import is in {importer}; a build has only the packages that were vendored for it"


@contextlib.contextmanager
def open_locked(root: Path, context: Context) -> Iterator[Locked]:
    """The project, which no other run touches until the block ends."""
    with layout.open_project(root, context) as project:
        yield require_fresh(project)


def require_fresh(project: Project) -> Locked:
    lock = project.read_lock()
    if not lock:
        raise StaleLockError([f"there is no {project.lock_name} yet"])
    if project.recipe.digest() != lock.digests.recipe:
        raise StaleLockError(["schedforge.toml has changed"])
    causes = [*module_changes(project.source, lock), *patch_changes(project, lock), *_folder_changes(project, lock)]
    if causes:
        raise StaleLockError(causes)
    module = modfile.read(project.source / "go.mod")
    causes = list(consistency.contradictions(project, lock, module, project.source))
    if causes:
        raise StaleLockError(causes)
    source = Source(project.source, module)
    source.add(program.package for program in lock.program.values())
    compiled = source.listing()
    _require_locked_imports(source, {*lock.source.imports, *lock.source.unavailable})
    source.add_tests(project.recipe.tests)
    _require_locked_imports(source, {*lock.source.vendored, *lock.source.unavailable})
    return Locked(project, lock, source, compiled)


def _require_locked_imports(source: Source, locked: set[str]) -> None:
    new = sorted(source.imports.keys() - locked)
    if new:
        raise NewImportError(new, source.imports[new[0]])


def generated_digest(text: str) -> str:
    """Spacing and line ends mean nothing."""
    return digest_of(text.split())


def module_changes(folder: Path, lock: Lock) -> Iterator[str]:
    """How the go.mod, go.sum and generated files in a folder differ from those that were locked."""
    missing = [name for name in ("go.mod", "go.sum", *lock.digests.generated) if not (folder / name).is_file()]
    if missing:
        yield f"{listed(missing)} is missing"
        return
    module = modfile.read(folder / "go.mod")
    if module.digest() != lock.digests.go_mod:
        yield _explain_go_mod(module, lock)
    sums = gosum.parse(read_text(folder / "go.sum"))
    if digest_of(sums) != lock.digests.go_sum:
        yield _explain_go_sum(sums, lock)
    for name, digest in lock.digests.generated.items():
        if generated_digest(read_text(folder / name)) != digest:
            yield f"the generated {name} has changed"


def _explain_go_mod(module: ModFile, lock: Lock) -> str:
    locked = {path: entry.version for path, entry in lock.module.items()}
    moved = [f"{path} {version}" for path, version in module.required().items() if locked.get(path) != version]
    if not moved:
        return "go.mod has changed"
    return f"go.mod has changed (it now requires {listed(moved, 3)})"


def _explain_go_sum(sums: gosum.Sums, lock: Lock) -> str:
    locked = {" ".join(entry.origin(path)): entry.h1 for path, entry in lock.module.items() if entry.h1}
    altered = [name for name, h1 in locked.items() if sums.get(name, h1) != h1]
    if not altered:
        return "go.sum has changed"
    return f"go.sum has changed (the hash of {listed(altered, 3)} is not the locked one)"


def patch_changes(project: Project, lock: Lock) -> Iterator[str]:
    for patch in lock.patch:
        if patches.digest(project.file(patch.file)) != patch.digest:
            yield f"{patch.file} has changed"


def _folder_changes(project: Project, lock: Lock) -> Iterator[str]:
    """Edits to the folders that go.mod puts in the place of modules."""
    for path, module in lock.module.items():
        if not module.is_local:
            continue
        folder = project.source / module.replace
        if not folder.is_dir():
            raise InputError(f"{module.replace}, which replaces {path}, is not there", hint="check it out")
        if not replacements.is_as_locked(folder, module):
            yield f"{module.replace}, which replaces {path}, has changed"
