"""Applying the recipe's patches to a vendor tree. Paths here are vendor paths: the import path, then the file."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from pipeline.core.digests import sha256
from pipeline.core.errors import InputError
from pipeline.core.text import read_bytes
from pipeline.go import gofile, modpath, modulestxt
from pipeline.project import recipe, unidiff
from pipeline.project.layout import Project
from pipeline.project.unidiff import FileDiff

_NEVER_VENDORED = re.compile(r"_test\.go$|/testdata/|/go\.(mod|sum|work)$")


class Applied(NamedTuple):
    file: str
    changed: list[str]
    skipped: list[str]  # vendoring drops these: tests, docs, and packages that nothing imports


class Patched(NamedTuple):
    patches: list[Applied]
    missing_imports: list[str]  # what the patched code imports and the tree does not hold


def content(path: Path) -> bytes:
    return unidiff.normalise(read_bytes(path))


def digest(path: Path) -> str:
    return "sha256:" + sha256(content(path))


def vendor_path(module: str, path: str) -> str:
    """Where a file of a module's repository lands. Kubernetes' own holds other modules too."""
    nested = re.match("staging/src/|vendor/(?!modules.txt$)", path)
    if nested and module == recipe.KUBERNETES:
        return path[nested.end() :]
    return f"{module}/{path}"


def apply_all(project: Project, vendor: Path, module_folder: Callable[[str], Path]) -> Patched:
    """Patches `vendor` in place. `module_folder` gives a module as it was published, whole."""
    tree = _Tree(vendor, module_folder)
    touched = {patch.file: tree.apply(patch, project.file(patch.file)) for patch in project.recipe.patch}
    kept = tree.keep_used()
    applied = [Applied(file, sorted(paths & kept), sorted(paths - kept)) for file, paths in touched.items()]
    return Patched(applied, tree.write(kept))


class _Tree:
    """A vendor tree with pending changes."""

    def __init__(self, vendor: Path, module_folder: Callable[[str], Path]) -> None:
        self._vendor = vendor
        self._module_folder = module_folder
        self._index = (vendor / "modules.txt").read_text()
        self._modules = {module: packages for module, packages in modulestxt.packages(self._index).items() if packages}
        self._packages = {package for packages in self._modules.values() for package in packages}
        self._changes: dict[str, bytes | None] = {}

    def apply(self, patch: recipe.Patch, file: Path) -> set[str]:
        """Returns every path that the patch names."""
        diffs = unidiff.parse(read_bytes(file), patch.file)
        for diff in diffs:
            diff.old, diff.new = (path and vendor_path(patch.module, path) for path in (diff.old, diff.new))
        relevant = [diff for diff in diffs if self._is_relevant(diff)]
        if relevant and all(map(self._is_present, relevant)):
            raise InputError(f"{patch.file} is already in this release", hint="remove its [[patch]] from the recipe")
        for diff in relevant:
            if diff.is_binary:
                raise InputError(f"{patch.file} changes the binary file {diff.path}", hint="only text can be patched")
            if not self._change(diff):
                raise InputError(
                    f"{patch.file} no longer applies: {diff.path} is not as it expects",
                    hint="rebase the patch on the locked version, or check its `module`",
                )
        old_paths = {diff.old for diff in diffs if diff.old and not diff.is_copy}
        return old_paths | {diff.new for diff in diffs if diff.new}

    def _is_relevant(self, diff: FileDiff) -> bool:
        path = diff.old or diff.path
        if _NEVER_VENDORED.search(path) or not modpath.owner(path, self._modules):
            return False
        if self._read(path) is not None or (not diff.old and dirname(path) in self._packages):
            return True
        if not diff.old:
            return not diff.is_binary and not self._is_published_package(dirname(path))
        # Go code that is gone from the module has moved, and to skip its hunks would lose them unseen.
        return path.endswith(".go") and not self._published(path).exists()

    def _published(self, path: str) -> Path:
        module = modpath.owner(path, self._modules) or ""
        return self._module_folder(module) / path.removeprefix(module).lstrip("/")

    def _is_published_package(self, package: str) -> bool:
        return any(self._published(package).glob("*.go"))

    def _read(self, path: str) -> bytes | None:
        if path in self._changes:
            return self._changes[path]
        return (self._vendor / path).read_bytes() if (self._vendor / path).is_file() else None

    def _is_present(self, diff: FileDiff) -> bool:
        """Whether the tree already looks as this diff would leave it."""
        content = self._read(diff.path)
        if content is None or diff.new is None:
            return content is None and diff.new is None
        undone = unidiff.apply(content, [hunk.reversed() for hunk in diff.hunks])
        return undone is not None and (diff.old != diff.new or unidiff.apply(content, diff.hunks) is None)

    def _change(self, diff: FileDiff) -> bool:
        before = self._read(diff.old) if diff.old else b""
        after = None if before is None else unidiff.apply(before, diff.hunks)
        would_overwrite = diff.new and diff.new != diff.old and self._read(diff.new) is not None
        if after is None or would_overwrite or (after and not diff.new):
            return False
        if diff.old and not diff.is_copy:
            self._changes[diff.old] = None
        if diff.new:
            self._changes[diff.new] = after
        return True

    def _go_files(self, paths: Iterable[str]) -> dict[str, gofile.GoFile]:
        found = {}
        for path in paths:
            content = self._changes[path]
            parsed = gofile.parse(content) if content and path.endswith(".go") else None
            if parsed:
                found[path] = parsed
        return found

    def keep_used(self) -> set[str]:
        """The changed paths that a build can reach. As in vendoring, a new package counts only if it is imported."""
        go_files = self._go_files(self._changes)
        reached = set(self._packages)
        while True:
            in_use = [parsed for path, parsed in go_files.items() if dirname(path) in reached]
            imported = {package for parsed in in_use for package in parsed.imports}
            if imported <= reached:
                break
            reached |= imported
        embedding = {dirname(path) for path, parsed in go_files.items() if parsed.embeds} & reached
        return {
            path
            for path in self._changes
            if dirname(path) in reached
            or (self._vendor / path).exists()
            or (not path.endswith(".go") and modpath.owner(path, embedding))
        }

    def write(self, kept: set[str]) -> list[str]:
        for path in kept:
            content = self._changes[path]
            if content is None:
                (self._vendor / path).unlink(missing_ok=True)
            else:
                (self._vendor / path).parent.mkdir(parents=True, exist_ok=True)
                (self._vendor / path).write_bytes(content)
        go_files = self._go_files(kept)
        new = {dirname(path) for path in go_files} - self._packages
        additions = {module: [p for p in new if modpath.owner(p, self._modules) == module] for module in self._modules}
        (self._vendor / "modules.txt").write_text(modulestxt.add_packages(self._index, additions))
        imported = {path for parsed in go_files.values() for path in parsed.imports if not modpath.is_standard(path)}
        return sorted(imported - self._packages - new)
