"""A Go module's commands, and which of them look like a kube-scheduler."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.go import gofile, modfile, modpath
from pipeline.go.modfile import ModFile
from pipeline.project.recipe import KUBERNETES
from pipeline.project.source import Source

_APP = f"{KUBERNETES}/cmd/kube-scheduler/app"
_CORE = f"{KUBERNETES}/pkg/scheduler"
_NO_MODULES = ("vendor", "testdata", "node_modules")


class Command(NamedTuple):
    package: str
    source: Source
    imports: set[str]  # its own, and those of the folders that replace modules

    @property
    def is_scheduler(self) -> bool:
        """It runs upstream's command; or it is named as a scheduler, and builds its own command from the parts."""
        return _APP in self.imports or (self._is_named_so and self._uses_the_parts)

    def is_rivalled_by(self, other: "Command") -> bool:
        """A documentation generator or a benchmark imports what a scheduler does."""
        is_plain = _APP in self.imports and self._is_named_so
        return not is_plain and other is not self and other._is_named_so

    @property
    def may_be_scheduler(self) -> bool:
        """As one does that reaches upstream's command through another module."""
        has_command = any(path.endswith("scheduler/app") for path in self.imports)
        return self._is_named_so or self._uses_the_parts or has_command

    @property
    def _is_named_so(self) -> bool:
        return "sched" in self.package.rpartition("/")[2].lower()

    @property
    def _uses_the_parts(self) -> bool:
        return any(path == _CORE or modpath.is_within(path, _APP) for path in self.imports)


def in_module(root: Path, module: ModFile) -> list[Command]:
    found = []
    for package in sorted(Source(root, module, is_built=False).add_tests(["./..."]).commands):
        source = Source(root, module, is_built=False).add([package])
        found.append(Command(package, source, {*source.imports, *_imports_of_folders(root, module, source)}))
    return found


def in_modules_below(root: Path) -> Iterator[tuple[Path, Command]]:
    """With the folder of its module, each command of the modules in sub-folders. One that is broken has none."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not gofile.is_hidden(name) and name not in _NO_MODULES)
        folder = Path(parent)
        if "go.mod" not in names or folder == root:
            continue
        try:
            commands = in_module(folder, modfile.read(folder / "go.mod"))
        except InputError:
            continue
        yield from ((folder, command) for command in commands)


def _imports_of_folders(root: Path, module: ModFile, source: Source) -> Iterator[str]:
    for entry in module.replaces:
        folder = root / entry.new
        if entry.is_local and (folder / "go.mod").is_file():
            packages = [path for path in source.imports if modpath.owner(path, module.required()) == entry.old]
            yield from Source(folder, ModFile(module=entry.old)).add(packages, "go.mod").imports
