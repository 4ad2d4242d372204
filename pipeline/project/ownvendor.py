"""The project's own vendor/. `go build` compiles it as it stands; we vendor afresh, and must not lose a fix in it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from posixpath import basename, dirname
from typing import NamedTuple

from pipeline.core import ownership
from pipeline.core.digests import Listing, hash_tree, sha256
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import embeds, gofile, includes, modpath, modulestxt, workfile
from pipeline.go.command import Go
from pipeline.go.settings import build_settings
from pipeline.project.source import COMPILED


class OwnVendor(NamedTuple):
    folder: Path
    listing: Listing
    packages: set[str]
    origins: dict[str, str]  # for each module, the MODULE@VERSION or the folder that it was vendored from
    command: str  # that makes it again


def find(source: Path, environ: Mapping[str, str], memo: Path | None = None) -> OwnVendor | None:
    """The one that `go build` would use, if any."""
    flags = build_settings(environ).get("GOFLAGS", "").replace("--", "-").split()
    work = workfile.find(source, environ)
    folders = [source / "vendor", *([work.parent / "vendor"] if work else [])]
    folder = next((folder for folder in folders if (folder / "modules.txt").is_file()), None)
    if not folder or "-mod=mod" in flags or "-mod=readonly" in flags:
        return None
    index = (folder / "modules.txt").read_text(errors="replace")
    packages = {package for of_module in modulestxt.packages(index).values() for package in of_module}
    command = "go work vendor" if index.startswith("## workspace") else "go mod vendor"
    return OwnVendor(folder, hash_tree(folder.resolve(), memo=memo), packages, modulestxt.origins(index), command)


def departures(vendor: OwnVendor, ours: Listing) -> list[str]:
    """The files that `go build` would take from it otherwise than we take them from the tree `ours`."""
    our_packages = {dirname(name) for name in ours if name.endswith(".go")} & vendor.packages
    our_data_folders = {dirname(name) for name in ours if not modulestxt.is_notice(basename(name))} - vendor.packages

    def is_input(name: str) -> bool:
        file = basename(name)
        if name == "modules.txt" or file == includes.STAMP or not modpath.owner(name, vendor.packages):
            return False
        if dirname(name) in our_packages and file.endswith(COMPILED):
            return not file.endswith("_test.go") and not gofile.is_hidden(file)
        if ownership.is_litter(name):
            return False
        if _is_embedded(vendor, name, our_packages):
            return True
        if modulestxt.is_notice(file):
            return False
        # Git's ignore rules often drop other files of vendor/, and tools add some.
        return name in vendor.listing and (name in ours or dirname(name) in our_data_folders)

    names = [name for name in ours.keys() | vendor.listing.keys() if ours.get(name) != vendor.listing.get(name)]
    return sorted(name for name in names if is_input(name) and not _is_same(vendor.folder / name, ours.get(name)))


def _is_embedded(vendor: OwnVendor, name: str, packages: Collection[str]) -> bool:
    for package in (str(folder) for folder in Path(name).parents if str(folder) in packages):
        parsed = (gofile.parse(path.read_bytes()) for path in (vendor.folder / package).glob("*.go"))
        patterns = [pattern for file in parsed if file for pattern in file.embeds]
        if embeds.covers(patterns, name.removeprefix(f"{package}/")):
            return True
    return False


def edited(vendor: OwnVendor, names: Iterable[str], go: Go, nowhere: Path) -> list[str]:
    """Those of `names` that are not as in the module which they were vendored from."""
    modules = {name: modpath.owner(name, vendor.origins) or "" for name in names}
    folders = _folders(vendor, set(modules.values()) - {""}, go, nowhere)
    found = []
    for name, module in modules.items():
        original = folders[module] / name.removeprefix(f"{module}/") if module else None
        digest = sha256(original.read_bytes()) if original and original.is_file() else None
        if not _is_same(vendor.folder / name, digest):
            found.append(name)
    return found


def refusal(vendor: OwnVendor, names: Collection[str]) -> Finding:
    steps = (
        vendor.command,
        "git add vendor",
        "git diff --cached -R --relative -- vendor > vendor.patch",
        "git restore --source=HEAD --staged --worktree vendor",
    )
    message = (
        f"vendor/ is not used, and `go build` would use its edits to {listed(names)}. To carry them over, commit them, "
        f'run `{" && ".join(steps)}`, and add a [[patch]] with file = "vendor.patch"; '
        f"to drop them, run `{vendor.command}`"
    )
    return Finding("own-vendor", "error", message)


def _folders(vendor: OwnVendor, modules: Collection[str], go: Go, nowhere: Path) -> dict[str, Path]:
    origins = {module: vendor.origins[module] for module in modules}
    published = sorted({origin for origin in origins.values() if not origin.startswith((".", "/"))})
    downloads = go.json(nowhere, "mod", "download", "-json", "--", *published) if published else []
    folders = {f"{download['Path']}@{download['Version']}": Path(download["Dir"]) for download in downloads}
    return {module: folders.get(origin) or vendor.folder.parent / origin for module, origin in origins.items()}


def _is_same(path: Path, digest: str | None) -> bool:
    """A checkout may have changed the line ends. None stands for no file."""
    if not path.is_file():
        return digest is None
    content = path.read_bytes()
    with_lf = content.replace(b"\r\n", b"\n")
    return digest in {sha256(spelling) for spelling in (content, with_lf, with_lf.replace(b"\n", b"\r\n"))}
