"""A vendor tree and the modules behind it. Paths are vendor paths: the import path, then the file."""

from collections.abc import Callable, Collection
from pathlib import Path
from posixpath import dirname

from pipeline.go import includes, modpath, modulestxt
from pipeline.project.overlay import Overlay


class VendorTree:
    def __init__(self, folder: Path, module_folder: Callable[[str], Path], added: Collection[str] = ()) -> None:
        """`module_folder` gives a module as it was published. `added` are packages that only a patch provides."""
        self.folder = folder
        self.added = added
        self._module_folder = module_folder
        self._index = (folder / "modules.txt").read_text()
        listed = modulestxt.packages(self._index)
        owners_of_added = {modpath.owner(package, listed) for package in added}
        self._modules = {module for module, packages in listed.items() if packages or module in owners_of_added}
        self.packages = {package for packages in listed.values() for package in packages}

    def module_of(self, path: str) -> str:
        """Empty if it is in no module that is vendored."""
        return modpath.owner(path, self._modules) or ""

    def holds(self, path: str) -> bool:
        return (self.folder / path).is_file()

    def published(self, path: str) -> Path | None:
        """Where a file or folder would be in its module; None if that module is not vendored."""
        module = self.module_of(path)
        return self._module_folder(module) / path.removeprefix(module).lstrip("/") if module else None

    def is_published_package(self, package: str) -> bool:
        folder = self.published(package)
        return folder is not None and any(folder.glob("*.go"))

    def original(self, path: str) -> bytes | None:
        """A file before any patch, whether or not it is vendored."""
        file = self.folder / path if self.holds(path) else self.published(path)
        return file.read_bytes() if file and file.is_file() else None

    def write(self, files: Overlay, kept: Collection[str], reached: Collection[str]) -> list[str]:
        """Returns the packages among `reached` that are still missing."""
        contents = {path: files.read(path) for path in kept}
        # All go before any comes, since a file may give its name to a folder.
        for path in filter(self.holds, contents):
            (self.folder / path).unlink()
        for path, content in contents.items():
            if content is not None:
                self._put(path, content)
        go_files = [path for path in kept if path.endswith(".go") and self.holds(path)]
        new = {dirname(path) for path in go_files}.intersection(reached) - self.packages
        additions = {module: [each for each in new if self.module_of(each) == module] for module in self._modules}
        (self.folder / "modules.txt").write_text(modulestxt.add_packages(self._index, additions))
        return sorted(package for package in {*reached} - self.packages - new if not modpath.is_standard(package))

    def add_includes(self) -> bool:
        """Vendors what assembly includes from other folders, and says whether there was any."""
        additions: dict[str, bytes] = {}
        for package in sorted(self.packages):
            sources = [f"{package}/{path.name}" for path in sorted((self.folder / package).glob("*.s"))]
            included = includes.reached(package, sources, self._includable)
            if stamp := includes.stamp(package, included):
                additions |= included | stamp
        for path, content in additions.items():
            self._put(path, content)
        return bool(additions)

    def _includable(self, path: str) -> bytes | None:
        """A package's own folder is vendored whole, so asking its module about textflag.h would only cost time."""
        return None if dirname(path) in self.packages and not self.holds(path) else self.original(path)

    def _put(self, path: str, content: bytes) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(content)
