"""The files of a Go module that a build may use, and what they import from outside it. It needs no toolchain.

This rule is the same for every platform and set of tags, so it errs towards too many files. That lets anyone work out
the digest of the inputs, and tell that nothing has changed, with no Go at hand. Which of the files are compiled is
left to Go, and `building.golist` holds each build to what Go sees in the project itself.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pipeline.core.digests import Listing, sha256
from pipeline.core.errors import InputError
from pipeline.go import dirhash, embeds, gofile, includes, modpath
from pipeline.go.modfile import ModFile

CGO_HINT = "schedforge builds with cgo off, as Kubernetes does"
COMPILED = (".go", ".s", ".h", ".syso")

_RECIPE = "the recipe"


class Source:
    """The packages reached so far from those added. Names are relative to the module's root."""

    def __init__(
        self, root: Path, module: ModFile, generated: Mapping[str, bytes] | None = None, *, is_built: bool = True
    ) -> None:
        """`generated` stands in for files that are not written yet.

        Unless it `is_built`, it is only read for its imports, and no link in it is refused.
        """
        self._is_built = is_built
        self.module = module
        self._root = root
        self._real_root = root.resolve()
        self._path = module.module
        self._modules = {module.module, *module.required()}
        self._ignored = module.ignores
        self._generated = generated or {}
        self._visited: set[tuple[str, bool]] = set()
        self._data: set[str] = set()
        self.files: dict[str, None] = {}  # an ordered set
        self.imports: dict[str, str] = {}  # each outside package, and a file that imports it
        self.commands: set[str] = set()  # the main packages
        self.cgo: dict[str, str] = {}  # each package that surely cannot do without cgo, and the file that says so
        self.cgo_files: dict[str, bool] = {}  # each file that imports "C", and whether it has a build constraint
        self.tags: dict[str, str] = {}  # each build tag that a constraint names, and a file that has it
        self.bad_imports: dict[str, InputError] = {}  # a fault only if Go builds a file that has the import
        self.include_stamps: dict[str, bytes] = {}  # files for the copy that is compiled

    def add(self, packages: Iterable[str], importer: str = _RECIPE) -> "Source":
        """Adds packages and all that they import."""
        pending = [(package, importer) for package in packages]
        while pending:
            package, importer = pending.pop()
            folder = package.removeprefix(self._path).lstrip("/")
            module = modpath.owner(package, self._modules)
            if module == self._path and not self._is_in_another_module(folder):
                pending += self._visit(folder, importer, tests=False)
            elif modpath.is_standard(package) and not module:
                continue
            elif modpath.is_package_path(package):
                self.imports.setdefault(package, importer)
            else:
                reason = f"{importer} imports {package!r}, which is not a package"
                self.bad_imports.setdefault(package, InputError(reason, hint="mend the import"))
        return self

    def add_tests(self, patterns: Iterable[str]) -> "Source":
        """Adds the packages that patterns such as `./plugin/...` match, with their tests."""
        for pattern in patterns:
            start = pattern.removesuffix("...").strip("/").removeprefix(".").lstrip("/")
            folders = self._package_folders(start) if pattern.endswith("...") else [start]
            for folder in folders:
                for package, importer in self._visit(folder, f"{_RECIPE}'s `tests`", tests=True):
                    self.add([package], importer)
        return self

    def content(self, name: str) -> bytes:
        """Code has LF line ends, so that a CRLF checkout is the same input. Data stays as it is, whatever its name."""
        content = self._generated[name] if name in self._generated else self._checked(name).read_bytes()
        is_code = name.endswith((".go", ".s", ".h")) and name not in self._data
        return content.replace(b"\r\n", b"\n") if is_code else content

    def listing(self) -> Listing:
        return {name: sha256(self.content(name)) for name in self.files}

    def _checked(self, name: str) -> Path:
        path = self._root / name
        if self._is_built and not Path(os.path.realpath(path)).is_relative_to(self._real_root):
            raise InputError(f"{name} is a link that leaves `source`", hint="put the file itself there")
        if not path.exists():
            raise InputError(f"{name} is a link to nothing", hint="remove it")
        return path

    def _is_in_another_module(self, folder: str) -> bool:
        steps = folder.split("/") if folder else []
        return any(self._root.joinpath(*steps[:depth], "go.mod").is_file() for depth in range(1, len(steps) + 1))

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
        """Returns each import of a package, with the file that has it."""
        if (folder, tests) in self._visited:
            return []
        self._visited.add((folder, tests))
        package = f"{self._path}/{folder}".rstrip("/")
        names = self._code_in(folder, tests=tests)
        if not any(name.endswith(".go") for name in self._names_in(folder)):
            self._note_missing(package, folder, importer)
            return []
        imported = []
        for name in names:
            self.files[name] = None
            parsed = gofile.parse(self.content(name)) if name.endswith(".go") else None
            if parsed:
                imported += [(path, name) for path in parsed.imports]
                self._note(package, name, parsed)
                self._add_data(folder, embeds.files_in(self._root / folder, parsed.embeds))
        included = includes.reached(folder, [name for name in names if name.endswith(".s")], self._included_file)
        self.files |= dict.fromkeys(included)
        self.include_stamps |= includes.stamp(folder, included)
        if tests:
            self._add_data(folder, _test_data(self._root / folder))
        return imported

    def _names_in(self, folder: str) -> set[str]:
        names = {name for name in self._generated if name.rpartition("/")[0] == folder}
        if (self._root / folder).is_dir():
            entries = os.scandir(self._checked(folder))
            names |= {f"{folder}/{entry.name}".lstrip("/") for entry in entries if not entry.is_dir()}
        return names

    def _code_in(self, folder: str, *, tests: bool) -> list[str]:
        def is_code(file: str) -> bool:
            is_left_out = gofile.is_hidden(file) or file == includes.STAMP or (file.endswith("_test.go") and not tests)
            return file.endswith(COMPILED) and not is_left_out

        names = sorted(name for name in self._names_in(folder) if is_code(name.rpartition("/")[2]))
        return [name for name in names if self._is_built or name in self._generated or (self._root / name).exists()]

    def _included_file(self, name: str) -> bytes | None:
        is_ours = not name.startswith("vendor/") and (self._root / name).is_file()
        return self.content(name) if is_ours else None

    def _note_missing(self, package: str, folder: str, importer: str) -> None:
        error = InputError(
            f"{importer} names the package {package}, which does not exist",
            hint=f"there are no Go files in {self._root / folder}",
        )
        if importer.startswith(_RECIPE):
            raise error
        self.bad_imports.setdefault(package, error)

    def _note(self, package: str, name: str, parsed: gofile.GoFile) -> None:
        self.tags |= dict.fromkeys(parsed.tags, name)
        # A tools.go is a main package only to import others.
        is_tools_file = parsed.constrained and b"func main(" not in self.content(name)
        if parsed.package == "main" and not name.endswith("_test.go") and not is_tools_file:
            self.commands.add(package)
        if "C" in parsed.imports:
            self.cgo_files[name] = parsed.constrained
            may_name_a_platform = "_" in name.rpartition("/")[2]
            if not parsed.constrained and not may_name_a_platform:
                self.cgo[package] = name

    def _add_data(self, folder: str, below: Iterable[str]) -> None:
        names = [f"{folder}/{name}".lstrip("/") for name in below]
        self.files |= dict.fromkeys(names)
        self._data.update(names)


def _test_data(package: Path) -> Iterator[str]:
    """Tests read their files through links, as embedding does not."""
    for parent, _, names in os.walk(package / "testdata"):
        paths = (Path(parent, name) for name in names)
        yield from (path.relative_to(package).as_posix() for path in paths if path.is_file())


def _ignores(directive: str, folder: str) -> bool:
    """go.mod's `ignore ./x` names one folder, and `ignore x` every folder of that name."""
    if directive.startswith("./"):
        return folder == directive.removeprefix("./").rstrip("/")
    return f"/{folder}".endswith(f"/{directive}")


def refuse_cgo(cgo: Mapping[str, str]) -> None:
    for package, file in cgo.items():
        raise InputError(f'{package} needs cgo: {file} imports "C"', hint=CGO_HINT)


def folder_h1(root: Path) -> str:
    """The hash that a lock with no `packages` for a replacing folder has of it: of its Go code alone."""
    source = Source(root, ModFile(module="local")).add_tests(["./..."])
    source._data.clear()  # such a lock took line ends for nothing, even in data
    names = [name for name in source.files if not name.endswith("_test.go") and "testdata/" not in name]
    return dirhash.h1({name: sha256(source.content(name)) for name in names})
