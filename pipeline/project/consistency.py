"""Whether a lock says what the recipe and the module say.

The lock repeats facts whose home is elsewhere, such as the programs and the modules' versions. Its seal does not stop
an edit that is meant, so each copy is held to its original.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from pipeline.core.text import read_text
from pipeline.go import gosum, modpath, versions
from pipeline.go.modfile import ModFile
from pipeline.project import patches
from pipeline.project.layout import Project
from pipeline.project.lock import Lock, Patch, Program
from pipeline.project.recipe import KUBERNETES, MAIN_GO, Recipe


def contradictions(project: Project, lock: Lock, module: ModFile, folder: Path) -> Iterator[str]:
    """`module` is the go.mod in `folder`."""
    recipe = project.recipe
    sums = gosum.parse(read_text(folder / "go.sum"))
    agreements = {
        "Go": _has_same_go(recipe, lock),
        "Kubernetes": _has_same_kubernetes(recipe, lock),
        "the FIPS 140 module": bool(recipe.fips) == (lock.flags.fips != "off"),
        "the suffix": recipe.suffix == lock.source.suffix,
        "the programs": _has_same_programs(recipe, module, lock),
        "the patches": _has_same_patches(project, lock),
        "the modules": _has_same_modules(module, sums, lock),
    }
    for subject, agrees in agreements.items():
        if not agrees:
            yield f"what the lock says of {subject} is not what the recipe and the Go module say"


def _has_same_go(recipe: Recipe, lock: Lock) -> bool:
    digests = {host: entry.h1 for host, entry in lock.go.toolchain.items()}
    return recipe.go == lock.go.version and recipe.toolchain.items() <= digests.items()


def _has_same_kubernetes(recipe: Recipe, lock: Lock) -> bool:
    if not lock.kubernetes:
        return not recipe.kubernetes
    version = lock.kubernetes.version
    if versions.is_exact(recipe.kubernetes):
        return version == recipe.kubernetes
    return KUBERNETES in lock.query and version == lock.query[KUBERNETES].version


def _has_same_programs(recipe: Recipe, module: ModFile, lock: Lock) -> bool:
    wanted = {program.name: Program.of(program, packages=0) for program in recipe.programs(module.module)}
    locked = {name: structs.replace(program, packages=0) for name, program in lock.program.items()}
    return wanted == locked and recipe.generates_main == (MAIN_GO in lock.digests.generated)


def _has_same_patches(project: Project, lock: Lock) -> bool:
    wanted = [(patch.file, patch.module) for patch in project.recipe.patch]
    if wanted != [(patch.file, patch.module) for patch in lock.patch]:
        return False
    # Which of the modules that a patch names are changed by it depends on what is vendored, but at least one is.
    return all(patch.changes and set(patch.changes) <= _modules_named(project, patch, lock) for patch in lock.patch)


def _modules_named(project: Project, patch: Patch, lock: Lock) -> set[str]:
    diffs = [diff for reading in patches.readings(project, patch.file, patch.module) for diff in reading]
    paths = [path for diff in diffs for path in diff.paths]
    return {modpath.owner(path, lock.module) or "" for path in paths}


def _has_same_modules(module: ModFile, sums: gosum.Sums, lock: Lock) -> bool:
    required = module.required()
    if module.module != lock.source.module or required.keys() != lock.module.keys():
        return False
    for path, locked in lock.module.items():
        replacement = module.replacement(path, required[path])
        target = replacement.target if replacement else ""
        if (locked.version, locked.replace) != (required[path], target):
            return False
        if not locked.is_local and locked.h1 != sums.get(" ".join(locked.origin(path)), ""):
            return False
    return True
