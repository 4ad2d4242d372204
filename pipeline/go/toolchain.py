"""The Go toolchain, pinned by the `h1` that it has as the module golang.org/toolchain."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.core import files, limits, machine
from pipeline.core.context import Context
from pipeline.core.digests import Listing, differences, format_listing, hash_tree, parse_listing, sha256
from pipeline.core.errors import InputError, MachineError, PipelineError, VerificationError
from pipeline.core.text import listed
from pipeline.go import dirhash
from pipeline.go.settings import installed_roots, module_cache

if TYPE_CHECKING:
    from pipeline.go.command import Go

MODULE = "golang.org/toolchain"

_LEFT_OUT = ("api", "doc", "misc", "test")
_TOOLS = "asm|cgo|compile|cover|fix|link|preprofile|vet"


class Pin(NamedTuple):
    version: str  # such as 1.26.8
    host: str  # such as linux-amd64
    h1: str

    @property
    def module_version(self) -> str:
        return f"v0.0.1-go{self.version}.{self.host}"

    @property
    def key(self) -> str:
        """A name for all that is cached for this toolchain. Go itself would trust the version string."""
        return dirhash.to_hex(self.h1)[:32]


class Toolchain(NamedTuple):
    pin: Pin
    root: Path
    listing: Listing  # the files that the digest covers, named as on disk


def is_executable(name: str) -> bool:
    return name.startswith(("bin/", "pkg/tool/"))


def covered_files(root: Path, host: str, memo: Path | None = None) -> Listing:
    """The files of an installation that cmd/distpack puts in the module."""
    kept = re.compile(rf"bin/(go|gofmt)$|pkg/include/|pkg/tool/{host.replace('-', '_')}/({_TOOLS})$")
    listing = hash_tree(root, skip=_LEFT_OUT, memo=memo)
    for name in [name for name in listing if name.startswith(("bin/", "pkg/")) or name.endswith(".DS_Store")]:
        if not kept.match(name) or name.endswith(".DS_Store"):
            del listing[name]
    # When `go` unpacks the module it copies each _go.mod to go.mod. A copy that was edited stays, and so counts.
    for name in [name for name in listing if name.endswith("/_go.mod")]:
        if listing.get(name.removesuffix("_go.mod") + "go.mod") == listing[name]:
            del listing[name]
    return listing


def module_h1(listing: Mapping[str, str], pin: Pin) -> str:
    """Empty if a go.mod and its _go.mod are both there, which is true of no toolchain."""
    renamed = dict(listing)
    # A module cannot hold another's go.mod, so those are renamed.
    for name in [name for name in listing if name.endswith("/go.mod")]:
        renamed[name.removesuffix("go.mod") + "_go.mod"] = renamed.pop(name)
    if len(renamed) != len(listing):
        return ""
    return dirhash.h1(renamed, f"{MODULE}@{pin.module_version}/")


def matches(root: Path, listing: Listing, pin: Pin) -> bool:
    """Whether these are the pinned files.

    Images often change the default GOTOOLCHAIN in go.env and nothing else. We always set that variable, so the two
    spellings are one toolchain.
    """
    return any(module_h1(spelling, pin) == pin.h1 for spelling in _spellings(root, listing))


def _spellings(root: Path, listing: Listing) -> Iterator[Listing]:
    yield listing
    yield _with_default(b"auto", root, listing)
    yield _with_default(b"local", root, listing)


def _with_default(gotoolchain: bytes, root: Path, listing: Listing) -> Listing:
    """The listing as it would be with this default in go.env. The official one is `auto`."""
    if not (root / "go.env").is_file():
        return listing
    defaults = re.sub(rb"(?m)^(GOTOOLCHAIN=)(auto|local)$", rb"\1" + gotoolchain, (root / "go.env").read_bytes())
    return listing | {"go.env": sha256(defaults)}


def installed_version(root: Path) -> str:
    return (root / "VERSION").read_text(errors="replace").partition("\n")[0].strip().removeprefix("go")


def installed_pin(context: Context, version: str) -> Pin | None:
    """The digest of the first installed Go of this version, or else of the one in Go's module cache."""
    pin = Pin(version, machine.host(), "")
    for root in installed_roots(context.environ):
        if installed_version(root) == version:
            listing = covered_files(root, pin.host, context.cache.memo(root))
            return pin._replace(h1=module_h1(_with_default(b"auto", root, listing), pin))
    # Go wrote this when it fetched the zip and checked it. The files are held to it before they are used.
    recorded = _cached_download(context, pin, "ziphash")
    h1 = recorded.read_text(errors="replace").strip() if recorded.is_file() else ""
    return pin._replace(h1=h1) if re.fullmatch(dirhash.PATTERN, h1) else None


def official(context: Context, pin: Pin) -> Pin:
    """The pin with the official digest, if it is that of an installed Go with only the default in go.env changed."""
    for root in installed_roots(context.environ) if pin.host == machine.host() else ():
        if installed_version(root) == pin.version:
            listing = covered_files(root, pin.host, context.cache.memo(root))
            if matches(root, listing, pin):
                return pin._replace(h1=module_h1(_with_default(b"auto", root, listing), pin))
    return pin


def any_installed(context: Context) -> "Go | None":
    """For work that decides no byte of a binary."""
    from pipeline.go.command import Go

    return next((Go(root, context) for root in installed_roots(context.environ)), None)


def find(context: Context, pin: Pin, *, reread: bool = False) -> Toolchain | list[str]:
    """The pinned toolchain if it is on this machine; otherwise what is wrong with each that claims to be it."""
    record = context.cache.area("toolchains") / f"{pin.key}.files"
    installed = installed_roots(context.environ) if pin.host == machine.host() else ()
    objections = []
    for root in (*installed, record.with_suffix("")):
        if not (root / "VERSION").is_file() or installed_version(root) != pin.version:
            continue
        listing = covered_files(root, pin.host, None if reread else context.cache.memo(root))
        if matches(root, listing, pin):
            # A cache that was saved in a zip comes back without its modes.
            if root == record.with_suffix("") and not os.access(root / "bin/go", os.X_OK):
                _make_runnable(root, listing)
            if not record.exists():
                files.write_atomically(record, format_listing(listing))
            return Toolchain(pin, root, listing)
        changes = differences(parse_listing(record.read_bytes()), listing) if record.exists() else []
        cause = listed(map(str, changes), 5) if changes else f"its digest is {module_h1(listing, pin)}"
        objections.append(f"the Go {pin.version} at {root} is not the locked toolchain: {cause}")
    return objections


def acquire(context: Context, pin: Pin, *, reread: bool = False) -> Toolchain:
    """An installed Go whose digest matches, or a copy of the one in Go's module cache, or else a download.

    With `reread`, no remembered hash is trusted.
    """
    found = find(context, pin, reread=reread)
    if isinstance(found, Toolchain):
        return found
    from pipeline.go.proxy import NotFoundError

    try:
        downloaded = _from_module_cache(context, pin, found) or _download(context, pin)
    except (NotFoundError, MachineError) as error:
        raise _unobtainable(pin, found, error) from None
    for objection in found:
        context.events.warn(objection)
    return downloaded


def _unobtainable(pin: Pin, objections: list[str], error: PipelineError) -> PipelineError:
    failure = f"Go {pin.version} for {pin.host} could not be downloaded: {error.reason}"
    hint = f"install the official Go {pin.version}, or set GOPROXY to a proxy that serves {MODULE}"
    if objections:
        return VerificationError(objections[0], hint=hint, detail=failure)
    return MachineError(failure, hint=hint)


def _cached_download(context: Context, pin: Pin, suffix: str) -> Path:
    return module_cache(context.environ) / f"cache/download/{MODULE}/@v/{pin.module_version}.{suffix}"


def _from_module_cache(context: Context, pin: Pin, objections: list[str]) -> Toolchain | None:
    """It is copied, since `go clean` may remove it and Go may not have made it runnable. Adds to `objections`."""
    import shutil

    unpacked = module_cache(context.environ) / f"{MODULE}@{pin.module_version}"
    packed = _cached_download(context, pin, "zip")
    for place in filter(Path.exists, (unpacked, packed)):
        context.events.step(f"copying Go {pin.version} for {pin.host} from Go's module cache")
        with files.scratch(context.cache.area("toolchains")) as scratch:
            try:
                if place == packed:
                    _unzip(packed, scratch / "go", pin, str(packed))
                else:
                    for name in covered_files(unpacked, pin.host):
                        copy = scratch / "go" / _as_installed(name)
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(unpacked / name, copy)
                return adopt(context, scratch / "go", pin, str(place))
            except (InputError, VerificationError) as error:
                objections.append(error.reason)
    return None


def _download(context: Context, pin: Pin) -> Toolchain:
    from pipeline.go.proxy import Proxies

    context.events.step(f"downloading Go {pin.version} for {pin.host}")
    name = f"the Go {pin.version} download"
    with files.scratch(context.cache.area("toolchains")) as scratch:
        with (scratch / "module.zip").open("wb") as file:
            Proxies(context.environ).download_zip(MODULE, pin.module_version, file)
        _unzip(scratch / "module.zip", scratch / "go", pin, name)
        return adopt(context, scratch / "go", pin, name)


def _unzip(module_zip: Path, folder: Path, pin: Pin, name: str) -> None:
    import zipfile

    from pipeline.core import archive

    prefix = f"{MODULE}@{pin.module_version}/"
    with archive.reading(name), zipfile.ZipFile(module_zip) as packed:
        for entry in archive.admitted(packed, name, limits.MODULE_ZIP_BYTES):
            if not entry.filename.startswith(prefix):
                raise VerificationError(
                    f"{name} holds {entry.filename!r}, outside its module", hint="try another proxy"
                )
            with packed.open(entry) as content:
                archive.unpack_entry(content, folder / _as_installed(entry.filename.removeprefix(prefix)))


def _as_installed(name: str) -> str:
    return re.sub(r"/_go\.mod$", "/go.mod", name)


def _make_runnable(root: Path, listing: Listing) -> None:
    for name in filter(is_executable, listing):
        (root / name).chmod(0o755)


def adopt(context: Context, unpacked: Path, pin: Pin, origin: str) -> Toolchain:
    """Checks every file of an unpacked toolchain, and only then makes it runnable and moves it into the cache."""
    listing = hash_tree(unpacked)
    if not matches(unpacked, listing, pin):
        raise VerificationError(
            f"{origin} is not the locked toolchain: its digest is {module_h1(listing, pin)}, and the lock has {pin.h1}",
            hint="if the lock took its digest from a distribution's own Go, see `toolchain` in docs/recipe.md",
        )
    _make_runnable(unpacked, listing)
    area = context.cache.area("toolchains")
    with files.locked(area):
        # Another run may be compiling with the copy that is there.
        if not matches(area / pin.key, hash_tree(area / pin.key), pin):
            files.replace_folder(unpacked, area / pin.key)
    return Toolchain(pin, area / pin.key, listing)
