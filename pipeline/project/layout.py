"""A project's folder, and where things are in it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files, limits
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.text import decode, read_bytes, read_text
from pipeline.project import lock, recipe
from pipeline.project.lock import Lock
from pipeline.project.recipe import Folders, Recipe

# Unless the recipe has another folder for them.
LOCK = f"lockfiles/{lock.FILE_NAME}"
RECORDED_SUMS = "lockfiles/SHA256SUMS"


class Project(NamedTuple):
    root: Path
    recipe: Recipe

    @classmethod
    def read(cls, root: Path) -> "Project":
        if not is_project(root):
            hint = "run `schedforge init`, or name the project with -C"
            if above := next(filter(is_project, root.absolute().parents), None):
                hint = f"the project is in {above}; go there"
            raise InputError(f"there is no {recipe.FILE_NAME} in {root}", hint=hint)
        text = decode(read_bytes(root / recipe.FILE_NAME, limits.RECIPE_BYTES), recipe.FILE_NAME)
        return cls(root, recipe.parse(text))

    @property
    def source(self) -> Path:
        return self.root / self.recipe.source

    @property
    def module(self) -> Path:
        return self.root / self.recipe.folders.build / "module"

    @property
    def dist(self) -> Path:
        return self.root / self.recipe.folders.dist

    @property
    def release(self) -> Path:
        return self.root / self.recipe.folders.release

    @property
    def lock_name(self) -> str:
        return f"{self.recipe.folders.lockfiles}/{lock.FILE_NAME}"

    @property
    def recorded_sums_name(self) -> str:
        return f"{self.recipe.folders.lockfiles}/SHA256SUMS"

    def file(self, name: str) -> Path:
        """A file that the recipe names."""
        path = self.root / name
        if not path.is_file():
            raise InputError(f"{recipe.FILE_NAME} names {name}, which is not a file", hint="check the path")
        if not path.resolve().is_relative_to(self.root.resolve()):
            raise InputError(f"{name} is a link that leaves the project", hint="put the file itself there")
        return path

    def read_lock(self) -> Lock | None:
        path = self.root / self.lock_name
        return lock.parse(read_text(path), self.lock_name) if path.exists() else None


def elsewhere(key: str) -> str:
    """How to choose another place for one of the recipe's folders."""
    return f'choose another place in {recipe.FILE_NAME}: {key} = "NAME" under [folders]'


def folders_in(root: Path) -> Folders:
    """The project's, or the usual ones for a folder that is no project."""
    return Project.read(root).recipe.folders if is_project(root) else Folders()


def is_project(folder: Path) -> bool:
    return (folder / recipe.FILE_NAME).is_file()


@contextlib.contextmanager
def exclusive(folder: Path, context: Context) -> Iterator[None]:
    """Runs in one folder take turns; runs in different folders share the cache."""
    with (
        context.cache.held(waiting=lambda: context.events.step("waiting for the cache to be pruned")),
        files.locked(folder, waiting=lambda: context.events.step(f"waiting for another run in {folder}")),
    ):
        yield


@contextlib.contextmanager
def open_project(root: Path, context: Context) -> Iterator[Project]:
    with exclusive(root, context):
        yield Project.read(root)
