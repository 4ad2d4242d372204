"""Whether a lock still stands for its project. It reads files, and needs neither Go nor the network."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.core.digests import Listing, digest_of
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import listed, read_text
from pipeline.go import gosum, modfile
from pipeline.project import layout, patches
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.source import Source, folder_h1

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


def require_fresh(project: Project) -> Locked:
    if not (lock := project.read_lock()):
        raise StaleLockError([f"there is no {layout.LOCK} yet"])
    causes = ["schedforge.toml has changed"] if project.recipe.digest() != lock.digests.recipe else []
    causes = causes or [*module_changes(project.source, lock), *_input_changes(project, lock)]
    if causes:
        raise StaleLockError(causes)
    source = Source(project.source, modfile.read(project.source / "go.mod"))
    source.add(program.package for program in lock.program.values())
    compiled = source.listing()
    new = sorted(source.imports.keys() - set(lock.source.imports))
    source.add_tests(project.recipe.tests)
    if new := new or sorted(source.imports.keys() - lock.source.vendored):
        raise StaleLockError([f"new import {listed(new)}; run `lock` (it is in {source.imports[new[0]]})"])
    return Locked(project, lock, source, compiled)


def generated_digest(text: str) -> str:
    """Spacing and line ends mean nothing."""
    return digest_of(text.split())


def module_changes(folder: Path, lock: Lock) -> Iterator[str]:
    """How the go.mod, go.sum and generated files in a folder differ from those that were locked."""
    if missing := [name for name in ("go.mod", "go.sum", *lock.digests.generated) if not (folder / name).is_file()]:
        yield f"{listed(missing)} is missing"
        return
    if (module := modfile.read(folder / "go.mod")).digest() != lock.digests.go_mod:
        locked = {path: entry.version for path, entry in lock.module.items()}
        moved = [f"{path} {version}" for path, version in module.required().items() if locked.get(path) != version]
        yield "go.mod has changed" + (f" (it now requires {listed(moved, 3)})" if moved else "")
    if digest_of(sums := gosum.parse(read_text(folder / "go.sum"))) != lock.digests.go_sum:
        hashed = {" ".join(entry.origin(path)): entry.h1 for path, entry in lock.module.items() if entry.h1}
        altered = [name for name, h1 in hashed.items() if sums.get(name, h1) != h1]
        yield "go.sum has changed" + (f" (the hash of {listed(altered, 3)} is not the locked one)" if altered else "")
    for name, digest in lock.digests.generated.items():
        if generated_digest(read_text(folder / name)) != digest:
            yield f"the generated {name} has changed"


def _input_changes(project: Project, lock: Lock) -> Iterator[str]:
    for patch in lock.patch:
        if patches.digest(project.file(patch.file)) != patch.digest:
            yield f"{patch.file} has changed"
    for path, module in lock.module.items():
        if module.is_local:
            if not (project.source / module.replace).is_dir():
                raise InputError(f"{module.replace}, which replaces {path}, is not there", hint="check it out")
            if folder_h1(project.source / module.replace) != module.h1:
                yield f"{module.replace}, which replaces {path}, has changed"
