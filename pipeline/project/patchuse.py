"""Which of the files that patches change a build uses. Paths are vendor paths."""

import functools
from pathlib import Path
from posixpath import basename, dirname

from pipeline.go import embeds, gofile, includes, modpath, modulestxt
from pipeline.project import hunks
from pipeline.project.overlay import Overlay
from pipeline.project.source import COMPILED
from pipeline.project.unidiff import FileDiff
from pipeline.project.vendortree import VendorTree


class Use:
    """What a build uses of a tree with pending changes. As in vendoring, a new package counts only if imported."""

    def __init__(self, tree: VendorTree, files: Overlay) -> None:
        self._tree = tree
        self._files = files
        self._patterns_of = functools.cache(self._read_patterns_of)
        parsed = {path: self._parse(path) for path in files.changes if self._is_vendorable_go(path)}
        self._changed_go = {path: file for path, file in parsed.items() if file}
        self.packages = {*tree.packages, *tree.added}
        while True:
            in_use = [file for path, file in self._changed_go.items() if dirname(path) in self.packages]
            imported = {package for file in in_use for package in file.imports}
            if imported <= self.packages:
                break
            self.packages |= imported

    def matters(self, path: str) -> bool:
        """Whether a change to this file must land: it would be compiled or embedded, or go into the notices."""
        if self._is_data(path):
            return True
        if self._tree.holds(path):
            return path.endswith(COMPILED) or modulestxt.is_notice(basename(path))
        is_code = self._is_vendorable_go(path) if path.endswith(".go") else path.endswith(COMPILED)
        return is_code and self._is_in_built_package(path)

    def may_have_moved(self, diff: FileDiff) -> bool:
        """Whether a file that its module no longer has may be an input under another name."""
        path = diff.old or ""
        if path.endswith("_test.go") or "/testdata/" in path:
            return False
        if path.endswith(COMPILED) or any(map(self._patterns_of, self._packages_above(path))):
            return True
        module = self._tree.module_of(path)
        others = [file for file in (self._tree.folder / module).rglob("*") if file.is_file() and file.suffix != ".go"]
        return bool(diff.hunks) and any(hunks.apply(file.read_bytes(), diff.hunks) is not None for file in others)

    def kept(self) -> set[str]:
        """The files to write: changed ones, and published ones that changed code now embeds."""
        reasons = (self._tree.holds, self.matters, self._is_beside_code)
        kept = {path for path in self._files.changes if any(reason(path) for reason in reasons)}
        for path, file in self._changed_go.items():
            package, folder = dirname(path), self._tree.published(dirname(path))
            if folder and package in self.packages:
                embedded = (f"{package}/{name}" for name in embeds.files_in(folder, file.embeds))
                kept.update(name for name in embedded if not self._tree.holds(name))
        return kept

    def _is_in_built_package(self, path: str) -> bool:
        """A published package that is not vendored yet will be, in the next round."""
        package = dirname(path)
        is_there = package in self._tree.packages or not self._tree.is_published_package(package)
        return package in self.packages and is_there

    def _is_beside_code(self, path: str) -> bool:
        """A new file that no build reads, in a folder that vendoring copies, or below code that embeds."""
        if path.endswith((".go", "/go.mod", "/go.sum", "/go.work")) or "/testdata/" in path:
            return False
        if self._tree.original(path) is not None:
            return False
        embedding = {dirname(name) for name, file in self._changed_go.items() if file.embeds} & self.packages
        is_below_embedding = modpath.owner(path, embedding) and not self._tree.is_published_package(dirname(path))
        return self._is_in_built_package(path) or bool(is_below_embedding)

    def _is_vendorable_go(self, path: str) -> bool:
        if not path.endswith(".go") or path.endswith("_test.go"):
            return False
        was_left_out = not self._tree.holds(path) and self._tree.original(path) is not None
        if not was_left_out:
            return True
        file = self._parse(path)
        return file is not None and "ignore" not in file.tags

    def _is_data(self, path: str) -> bool:
        """Whether a package embeds or includes it."""
        below = {package: path.removeprefix(f"{package}/") for package in self._packages_above(path)}
        is_embedded = any(embeds.covers(self._patterns_of(package), name) for package, name in below.items())
        return is_embedded or path in self._included

    def _read_patterns_of(self, package: str) -> list[str]:
        files = [self._parse(path) for path in self._files_of(package, ".go") if not path.endswith("_test.go")]
        return [pattern for file in files if file for pattern in file.embeds]

    @functools.cached_property
    def _included(self) -> set[str]:
        """By the assembly of the modules that are changed."""
        modules = set(map(self._tree.module_of, self._files.changes))
        found: set[str] = set()
        for package in self.packages:
            if self._tree.module_of(package) in modules:
                found.update(includes.reached(package, self._files_of(package, ".s"), self._files.read))
        return found

    def _files_of(self, package: str, suffix: str) -> set[str]:
        vendored = {f"{package}/{path.name}" for path in (self._tree.folder / package).glob(f"*{suffix}")}
        return vendored | {path for path in self._files.changes if dirname(path) == package and path.endswith(suffix)}

    def _packages_above(self, path: str) -> list[str]:
        return [str(folder) for folder in Path(path).parents if str(folder) in self.packages]

    def _parse(self, path: str) -> gofile.GoFile | None:
        content = self._files.read(path)
        return gofile.parse(content) if content else None
