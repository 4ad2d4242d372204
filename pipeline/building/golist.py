"""What `go list` says of the project's own packages. It is asked offline, with no dependencies in sight."""

import json
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.core.errors import InputError
from pipeline.core.text import listed
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile
from pipeline.project.freshness import NewImportError
from pipeline.project.source import Source, refuse_cgo


class _Error(msgspec.Struct, rename="pascal"):
    err: str


class Package(msgspec.Struct, rename="pascal"):
    import_path: str
    dir: str = ""  # empty for one that is not in the module
    standard: bool = False
    go_files: list[str] = []
    cgo_files: list[str] = []
    s_files: list[str] = []
    syso_files: list[str] = []
    embed_files: list[str] = []
    error: _Error | None = None

    @property
    def inputs(self) -> set[str]:
        embedded = [f"the embedded {name}" for name in self.embed_files]
        return {*self.go_files, *self.s_files, *self.syso_files, *embedded}


_FIELDS = ",".join(field.encode_name for field in msgspec.structs.fields(Package))


class Target(NamedTuple):
    """One way to build."""

    patterns: Sequence[str]
    settings: Mapping[str, str]  # GOOS, GOARCH and its level
    tags: Sequence[str]
    with_tests: bool = False


class OwnModule(NamedTuple):
    """The project's module in its own folder, or our copy of it."""

    go: Go
    folder: Path
    module: ModFile
    generated: Mapping[str, bytes] = {}  # files that are not written yet

    def packages(self, target: Target, *, cgo: bool = False) -> dict[str, Package]:
        """All that a target reaches, apart from the standard library."""
        bare_go_mod = f"module {self.module.module}\n\ngo {self.module.go or '1.16'}\n".encode()
        arguments = ["-mod=readonly", f"-tags={','.join(target.tags)}", "-pgo=off", "-e", "-deps", f"-json={_FIELDS}"]
        arguments += ["-test"] if target.with_tests else []
        env = {**target.settings, "GOPROXY": "off", "CGO_ENABLED": str(int(cgo))}
        with self.go.cache.scratch() as scratch:
            overlay = _overlay(scratch, self.folder, {**self.generated, "go.mod": bare_go_mod})
            rows = self.go.json(self.folder, "list", f"-overlay={overlay}", *arguments, *target.patterns, env=env)
        found = msgspec.convert(rows, list[Package])
        return {package.import_path: package for package in found if not package.standard}

    def imports(self, targets: Iterable[Target]) -> set[str]:
        """The packages that these targets cannot be built without."""
        return {path for target in targets for path in self.packages(target)}


def _overlay(scratch: Path, folder: Path, contents: Mapping[str, bytes]) -> Path:
    """A file that tells Go to read these in the place of the folder's own."""
    replaced = {}
    for number, (name, content) in enumerate(contents.items()):
        (scratch / str(number)).write_bytes(content)
        replaced[str(folder / name)] = str(scratch / str(number))
    (scratch / "overlay.json").write_text(json.dumps({"Replace": replaced}))
    return scratch / "overlay.json"


def refuse_bad_imports(source: Source, needed: Iterable[str]) -> None:
    for package in sorted(source.bad_imports.keys() & set(needed)):
        raise source.bad_imports[package]


def require_no_cgo(own: OwnModule, source: Source, targets: Iterable[Target]) -> list[str]:
    """With cgo off, Go drops a file that imports "C" and says nothing. Returns those that may be optional.

    They are the ones with a build constraint.
    """
    dropped: dict[str, str] = {}
    for target in targets if source.cgo_files else ():
        for path, package in own.packages(target, cgo=True).items():
            folder = path.removeprefix(own.module.module).lstrip("/")
            dropped |= {posixpath.join(folder, name): path for name in package.cgo_files}
    refuse_cgo({path: name for name, path in dropped.items() if not source.cgo_files.get(name)})
    return list(dropped)


def left_out_without_cgo(names: Iterable[str]) -> str:
    message = "cgo is off, so these files are left out, which `go build` takes where it finds a C compiler: "
    return message + listed(sorted(names))


def require_faithful_copy(own: OwnModule, copy: Path, source: Source, vendored: set[str], target: Target) -> None:
    """Refuses to compile a copy of the module in which Go would not take the files that it takes in the original."""
    with ThreadPoolExecutor(1) as pool:
        listing_copy = pool.submit(own._replace(folder=copy).packages, target)
        originals = own.packages(target)
    copies = listing_copy.result()
    refuse_bad_imports(source, originals)
    for path, original in originals.items():
        ours = copies.get(path, Package(path))
        if not original.dir and path in source.imports.keys() - vendored:
            raise NewImportError([path], source.imports[path])
        if original.error and original.dir and (not ours.error or "pattern " in original.error.err):
            raise InputError(f"`go build` refuses {path}: {original.error.err}", hint="mend what Go names")
        if differing := original.inputs ^ ours.inputs:
            raise InputError(
                f"in a copy of {path}, Go would not build from the same files: {listed(sorted(differing))}",
                hint="the copy has a plain file for each link, and a vendor/ of its own; embed neither",
            )
