"""Which files of a Go module a build uses, and what they import from outside it. It needs no toolchain."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pipeline.core import files
from pipeline.core.digests import Listing, sha256
from pipeline.core.errors import InputError
from pipeline.go import dirhash, gofile, modpath
from pipeline.go.modfile import ModFile

CGO_HINT = "schedforge builds with cgo off, as Kubernetes does"

_COMPILED = (".go", ".s", ".h", ".syso")


class Source:
    """The packages reached so far from those added. Names are relative to the module's root."""

    def __init__(self, root: Path, module: ModFile, generated: Mapping[str, bytes] | None = None) -> None:
        """`generated` stands in for files that are not written yet."""
        self._root = root
        self._real_root = root.resolve()
        self._path = module.module
        self._modules = {module.module, *module.required()}
        self._ignored = module.ignores
        self._generated = generated or {}
        self._visited: set[tuple[str, bool]] = set()
        self.files: dict[str, None] = {}  # an ordered set
        self.imports: dict[str, str] = {}  # each outside package, and a file that imports it
        self.commands: set[str] = set()  # the main packages
        self.cgo: dict[str, str] = {}  # each package that cannot do without cgo, and the file that says so

    def add(self, packages: Iterable[str], importer: str = "the recipe") -> "Source":
        """Adds packages and all that they import."""
        pending = [(package, importer) for package in packages]
        while pending:
            package, importer = pending.pop()
            if modpath.owner(package, self._modules) == self._path:
                pending += self._visit(package.removeprefix(self._path).lstrip("/"), importer, tests=False)
            elif not modpath.is_standard(package) or modpath.owner(package, self._modules):
                if not modpath.is_package_path(package):
                    raise InputError(f"{importer} imports {package!r}, which is not a package", hint="mend the import")
                self.imports.setdefault(package, importer)
        return self

    def add_tests(self, patterns: Iterable[str]) -> "Source":
        """Adds the packages that patterns such as `./plugin/...` match, with their tests."""
        for pattern in patterns:
            start = pattern.removesuffix("...").strip("/").removeprefix(".").lstrip("/")
            folders = self._package_folders(start) if pattern.endswith("...") else [start]
            for folder in folders:
                for package, importer in self._visit(folder, "the recipe's `tests`", tests=True):
                    self.add([package], importer)
        return self

    def content(self, name: str) -> bytes:
        """With LF line ends where Go's meaning is the same, so that a CRLF checkout is the same input."""
        data = self._generated[name] if name in self._generated else self._checked(name).read_bytes()
        return data.replace(b"\r\n", b"\n") if name.endswith((".go", ".s", ".h")) else data

    def listing(self) -> Listing:
        return {name: sha256(self.content(name)) for name in self.files}

    def _checked(self, name: str) -> Path:
        path = self._root / name
        if not Path(os.path.realpath(path)).is_relative_to(self._real_root):
            raise InputError(f"{name} is a link that leaves `source`", hint="put the file itself there")
        if not path.exists():
            raise InputError(f"{name} is a link to nothing", hint="remove it")
        return path

    def _package_folders(self, start: str) -> Iterator[str]:
        for parent, folders, names in os.walk(self._root / start):
            here = Path(parent).relative_to(self._root).as_posix().removeprefix(".")
            folders[:] = sorted(name for name in folders if self._may_hold_packages(f"{here}/{name}".lstrip("/")))
            if any(name.endswith(".go") and not gofile.is_hidden(name) for name in names):
                yield here

    def _may_hold_packages(self, folder: str) -> bool:
        name = folder.rpartition("/")[2]
        is_ignored = any(_ignores(entry, folder) for entry in self._ignored)
        skipped = gofile.is_hidden(name) or name in ("testdata", "vendor") or is_ignored
        return not skipped and not (self._root / folder / "go.mod").exists()

    def _visit(self, folder: str, importer: str, *, tests: bool) -> list[tuple[str, str]]:
        if (folder, tests) in self._visited:
            return []
        self._visited.add((folder, tests))
        package, prefix = f"{self._path}/{folder}".rstrip("/"), f"{folder}/".lstrip("/")
        names = {name for name in self._generated if name.rpartition("/")[0] == folder}
        if (self._root / folder).is_dir():
            names |= {prefix + entry.name for entry in os.scandir(self._checked(folder)) if not entry.is_dir()}
        if not any(name.endswith(".go") for name in names):
            raise InputError(
                f"{importer} names the package {package}, which does not exist",
                hint=f"there are no Go files in {self._root / folder}",
            )
        imported = []
        for name in sorted(names):
            is_test = name.endswith("_test.go")
            if not name.endswith(_COMPILED) or gofile.is_hidden(name[len(prefix) :]) or (is_test and not tests):
                continue
            self.files[name] = None
            parsed = gofile.parse(self.content(name)) if name.endswith(".go") else None
            if parsed:
                imported += [(path, name) for path in parsed.imports]
                self._note(package, name, parsed)
                self._add_data(prefix, parsed.embeds)
        if tests:
            self._add_data(prefix, ["all:testdata"])
        return imported

    def _note(self, package: str, name: str, parsed: gofile.GoFile) -> None:
        if parsed.package == "main" and not name.endswith("_test.go"):
            self.commands.add(package)
        if "C" in parsed.imports and not parsed.constrained:
            self.cgo[package] = name

    def _add_data(self, prefix: str, patterns: Iterable[str]) -> None:
        """The files that //go:embed patterns match."""
        for pattern in patterns:
            glob = pattern.removeprefix("all:")
            if not files.is_inside(glob):
                continue
            takes_hidden = pattern.startswith("all:")
            for match in (self._root / prefix).glob(glob.replace("**", "*")):
                name = match.relative_to(self._root).as_posix()
                if not self._checked(name).is_dir():
                    self.files[name] = None
                for inner, _ in files.walk(match):
                    if takes_hidden or not any(map(gofile.is_hidden, inner.split("/"))):
                        self.files[f"{name}/{inner}"] = None


def _ignores(directive: str, folder: str) -> bool:
    """go.mod's `ignore ./x` names one folder, and `ignore x` every folder of that name."""
    if directive.startswith("./"):
        return folder == directive.removeprefix("./").rstrip("/")
    return f"/{folder}".endswith(f"/{directive}")


def refuse_cgo(cgo: Mapping[str, str]) -> None:
    for package, file in cgo.items():
        raise InputError(f'{package} needs cgo: {file} imports "C"', hint=CGO_HINT)


def folder_h1(root: Path) -> str:
    """A hash of the Go code in a folder that replaces a module, by which an edit to it shows."""
    source = Source(root, ModFile(module="local")).add_tests(["./..."])
    is_for_tests = re.compile(r"_test\.go$|testdata/").search
    return dirhash.h1({name: digest for name, digest in source.listing().items() if not is_for_tests(name)})
