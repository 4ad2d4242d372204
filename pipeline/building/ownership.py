"""Which files in build/module/ are ours.

build/vendor.sha256 is the listing of module/vendor/, followed by a comment line for each of the module's other files.
It is written before the files are, so whenever a run is killed, all that it wrote is on record.
"""

import re
from collections.abc import Collection
from pathlib import Path

from pipeline.core import files, ownership
from pipeline.core.digests import NOT_A_FILE, Listing, below, format_listing, parse_listing, tree_digest
from pipeline.core.errors import InputError
from pipeline.go.modfile import ModFile
from pipeline.project.layout import Project, elsewhere
from pipeline.project.lock import Lock
from pipeline.project.source import Source

_OWN_FILE = b"# also: "
# A line that every listing has. The name comes first, since a search for that is far faster.
_LISTS_MODULES_TXT = re.compile(rb"(?m)  modules\.txt$(?<=^[0-9a-f]{64}  modules\.txt)")


def listing_file(project: Project) -> Path:
    return project.module.with_name("vendor.sha256")


def installed_listing(project: Project) -> Listing:
    """Of the vendor tree as it was put there, for whichever lock. Empty if there is no record of it."""
    return parse_listing(_read(project)[0])


def record(project: Project, own: Collection[str], vendored: Listing | None = None) -> None:
    """Notes the names of the files outside vendor/; and with `vendored`, another listing of that."""
    listing, recorded = _read(project)
    if vendored is not None:
        listing = format_listing(vendored)
    elif recorded == set(own):
        return
    names = b"".join(b"%b%b\n" % (_OWN_FILE, name.encode(errors="surrogateescape")) for name in sorted(own))
    files.write_atomically(listing_file(project), listing + names)


def _read(project: Project) -> tuple[bytes, set[str]]:
    """The listing's lines, and the other files' names."""
    path = listing_file(project)
    # A record that was committed with the module may have been checked out with CRLF.
    data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
    listing, *names = data.split(b"\n" + _OWN_FILE)
    own = {name.removesuffix(b"\n").decode(errors="surrogateescape") for name in names}
    return listing + b"\n" if names else listing, own


def require_room(project: Project) -> None:
    """Refuses a link or a stranger's file where the module and its record go."""
    root, build = project.root, project.recipe.folders.build
    path = listing_file(project)
    in_the_way = [
        *ownership.blocking_folder(root, f"{build}/module/vendor"),
        *ownership.blocking_file(root, f"{build}/{path.name}"),
    ]
    if not in_the_way and path.exists() and not _LISTS_MODULES_TXT.search(_read(project)[0]):
        in_the_way.append(path)
    ownership.refuse(in_the_way, elsewhere("build"))


def require_ours(project: Project, found: Listing, lock: Lock | None) -> None:
    """Refuses any file in the module that we did not put there. `found` is the module's listing."""
    vendored = below(found, "vendor")
    own = {name: digest for name, digest in found.items() if not name.startswith("vendor/")}
    is_locked_tree = lock is not None and tree_digest(vendored) == lock.digests.vendor
    strangers = _strangers_outside_vendor(project, own, has_our_tree=is_locked_tree)
    if not is_locked_tree:
        strangers += [f"vendor/{name}" for name in _not_among(vendored, installed_listing(project))]
    _refuse(project, strangers)


def require_ours_outside_vendor(project: Project, own: Listing) -> None:
    """The same, for a module whose vendor tree is known to be the locked one."""
    _refuse(project, _strangers_outside_vendor(project, own, has_our_tree=True))


def _refuse(project: Project, strangers: list[str]) -> None:
    paths = [project.module / name for name in strangers if not ownership.is_litter(name)]
    ownership.refuse(paths, elsewhere("build"))


def _strangers_outside_vendor(project: Project, own: Listing, *, has_our_tree: bool) -> list[str]:
    listing, recorded = _read(project)
    if recorded:
        return _not_among(own, recorded)
    if listing or has_our_tree:
        return _not_among(own, _put_there_unrecorded(project))
    return list(own)


def _put_there_unrecorded(project: Project) -> set[str]:
    """0.1.0 recorded only the vendor tree. Beside that it put go.mod, go.sum, and what Go packages are made of."""
    try:
        source = Source(project.module, ModFile(module="build.invalid/module")).add_tests(["./..."])
    except InputError:
        return set()
    return {"go.mod", "go.sum", *source.files}


def _not_among(found: Listing, ours: Collection[str]) -> list[str]:
    """We make no links, so one is a stranger whatever its name."""
    return [name for name, digest in found.items() if name not in ours or digest == NOT_A_FILE]
