"""The folders that go.mod puts in the place of modules, and a hash by which an edit to one shows."""

from collections.abc import Collection, Iterator
from pathlib import Path
from posixpath import join

from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError
from pipeline.go import dirhash, embeds, gofile, includes, modulestxt
from pipeline.project.lock import Module
from pipeline.project.source import COMPILED, folder_h1


def is_as_locked(folder: Path, module: Module) -> bool:
    found = folder_h1(folder) if module.packages is None else h1(folder, module.packages)
    return found == module.h1


def h1(folder: Path, packages: Collection[str]) -> str:
    """Of its go.mod, and of all that vendoring reads for `packages`, which are named by their folders in it."""
    names = {"go.mod", *(name for package in packages for name in _read_for(folder, package.removeprefix(".")))}
    return dirhash.h1({name: hash_file(folder / name) for name in names if (folder / name).is_file()})


def package_folders(module: str, packages: Collection[str]) -> tuple[str, ...]:
    """Import paths, as `h1` takes them."""
    return tuple(sorted(f".{package.removeprefix(module)}" for package in packages))


def _read_for(folder: Path, package: str) -> Iterator[str]:
    package = package.lstrip("/")
    names = [join(package, path.name) for path in _files_in(folder / package) if not path.name.endswith("_test.go")]
    yield from (name for name in names if name != "go.sum")
    for name in names:
        _refuse_linked_code(folder / name)
        parsed = gofile.parse((folder / name).read_bytes()) if name.endswith(".go") else None
        if parsed:
            yield from (join(package, data) for data in embeds.files_in(folder / package, parsed.embeds))

    def read(name: str) -> bytes | None:
        return (folder / name).read_bytes() if (folder / name).is_file() else None

    yield from includes.reached(package, [name for name in names if name.endswith(".s")], read)
    for parent in Path(package).parents:
        notices = [path for path in _files_in(folder / parent) if modulestxt.is_notice(path.name)]
        yield from (path.relative_to(folder).as_posix() for path in notices)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.is_file()]


def _refuse_linked_code(path: Path) -> None:
    if path.is_symlink() and path.name.endswith(COMPILED) and not gofile.is_hidden(path.name):
        reason = f"{path} is a link, which `go build` follows and `go mod vendor` drops"
        raise InputError(reason, hint="put the file itself there")
