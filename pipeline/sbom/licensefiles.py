"""Finding a module's licence and notice files, by the names and places that are common for them."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from pipeline.core import archive, limits
from pipeline.core.digests import below
from pipeline.core.ownership import is_litter
from pipeline.core.text import read_bytes
from pipeline.go import modpath
from pipeline.project.tree import Tree

_TERMS = r"(un)?licen[cs](e|es|ing)|copying|copyleft|eula"
_NOTICES = r"notices?|copyrights?|patents?|legal|attributions?|credits"
# A word starts after anything but a letter, or at a capital: MIT-LICENSE, ThirdPartyNotices.txt.
_WORD_START = r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_NAMED_AFTER_ONE = r"(?i:^(mit|bsd|isc|apache|mpl|[al]?gpl)([-_]?v?[0-9][-.0-9]*(clause)?)?(\.(txt|md))?$)"
_NAMES_TERMS = re.compile(rf"{_WORD_START}(?i:{_TERMS})(?![a-z])|{_NAMED_AFTER_ONE}")
_NAMES_ANY = re.compile(
    rf"{_NAMES_TERMS.pattern}|{_WORD_START}(?i:{_NOTICES})(?![a-z])|(?i:^third.?party(\.(txt|md))?$)"
)
_FOLDER = re.compile(r"(?i)\.?(third[-_]?party[-_]?)?licen[cs]es?")
# Code and configuration about licences, and keys that unlock a product.
_NOT_PROSE = re.compile(
    r"(?i)\.(go|s|c|cc|h|py|sh|bash|rb|pl|js|jsx|ts|tsx|java|rs|proto|bzl|bazel|mk|mod|sum|sql|json|ya?ml|toml|xml|csv"
    r"|tmpl|tpl|patch|diff|png|svg|jpg|gif|pdf|zip|gz|tar|key|pem|crt|pub|jwt|lic|env|dat|bin|db)$|(^|[-_.])key$"
)
_NOT_THE_MODULE = ("testdata", "vendor", "node_modules", "site-packages", "__pycache__")
_HIDDEN_BUT_USED = (".github", ".licenses", ".reuse")


def is_license_file(name: str) -> bool:
    """`name` is a path within a module."""
    *folders, base = name.split("/")
    if _NOT_PROSE.search(base) or base == "OWNERS" or is_litter(base) or "testdata" in folders:
        return False
    return bool(_NAMES_ANY.search(base)) or any(map(_FOLDER.fullmatch, folders))


def scope(name: str) -> str | None:
    """The folder whose code a licence file sets the terms for. None for a notice, or a copy of another's licence."""
    path = PurePosixPath(name)
    folder = path.parent
    if _FOLDER.fullmatch(folder.name):
        is_notice = _NAMES_ANY.search(path.name) and not _NAMES_TERMS.search(path.name)
        return None if is_notice else _within_module(folder.parent)
    return _within_module(folder) if _NAMES_TERMS.search(path.name) else None


def _within_module(folder: PurePosixPath) -> str:
    """A licence above the module, in its repository, is for all of it."""
    return "." if ".." in folder.parts else str(folder)


def of_vendor(tree: Tree) -> dict[str, dict[str, str]]:
    """By module, and then by name in the module."""
    found: dict[str, dict[str, str]] = {}
    for path in sorted(below(tree.listing, "vendor")):
        module = modpath.owner(path, tree.lock.module)
        name = path.removeprefix(f"{module}/")
        if module and is_license_file(name):
            found.setdefault(module, {})[name] = read(tree.folder / "vendor" / path)
    return found


def of_zip(path: Path, module_version: str) -> dict[str, str]:
    """Of a module as a proxy serves it."""
    found = {}
    with archive.reading(path.name), zipfile.ZipFile(path) as packed:
        for entry in packed.namelist():
            name = entry.removeprefix(f"{module_version}/")
            if not name.endswith("/") and is_license_file(name):
                with packed.open(entry) as content:
                    data = archive.read_entry(content, entry)
                if b"\0" not in data[: limits.KIB]:
                    found[name] = _text(data)
    return found


def in_project(module: Path, root: Path, is_output: Callable[[Path], bool]) -> dict[str, Path]:
    """Of a module in the project's folder `root`, with those at the top of each folder above it.

    Like Go, it looks further up the repository only for a module that would otherwise have no licence.
    """
    module, root = module.resolve(), root.resolve()
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    paths = list(_files_below(module, is_output))
    for folder in module.parents:
        has_licence = any(scope(_relative(path, module)) == "." for path in paths)
        if not folder.is_relative_to(root if has_licence else repository):
            break
        paths += _files_at_top(folder)
    # A link must not bring a file from elsewhere on this machine into a release.
    inside = (path for path in paths if path.is_file() and path.resolve().is_relative_to(repository))
    return {_relative(path, module): path for path in inside if _is_text(path)}


def _is_text(path: Path) -> bool:
    """Unlike a tool such as bin/go-licenses."""
    with path.open("rb") as file:
        return b"\0" not in file.read(limits.KIB)


def read(path: Path) -> str:
    return _text(read_bytes(path))


def _files_below(module: Path, is_output: Callable[[Path], bool]) -> Iterator[Path]:
    for parent, folders, names in os.walk(module):
        folders[:] = [name for name in folders if _is_part_of_module(Path(parent, name), is_output)]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if is_license_file(_relative(path, module)))


def _is_part_of_module(folder: Path, is_output: Callable[[Path], bool]) -> bool:
    is_hidden = folder.name.startswith(".") and folder.name not in _HIDDEN_BUT_USED
    is_other_module = (folder / "go.mod").exists()
    return not (is_hidden or is_other_module or folder.name in _NOT_THE_MODULE or is_output(folder))


def _files_at_top(folder: Path) -> list[Path]:
    nested = [path for each in folder.iterdir() if _FOLDER.fullmatch(each.name) for path in each.glob("*")]
    return [path for path in (*folder.iterdir(), *nested) if is_license_file(_relative(path, folder))]


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder)


def _text(data: bytes) -> str:
    """With LF line ends, so that every checkout gives the same notices."""
    return data.decode(errors="replace").replace("\r\n", "\n")
