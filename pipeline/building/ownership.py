"""Which files in build/ are ours.

    build/vendor.sha256   the listing of module/vendor/, written before that tree is moved in
    build/module.files    the names of the module's other files, each added before the file is written

So whenever a run is killed, all that it wrote is on record.
"""

import re
from collections.abc import Collection
from pathlib import Path

from pipeline.core import files, ownership
from pipeline.core.digests import NOT_A_FILE, Listing, below, parse_listing, tree_digest
from pipeline.project.layout import Project, elsewhere
from pipeline.project.lock import Lock

_HEADER = b"# The files that schedforge put in module/, apart from vendor/.\n"
_SOURCE_FILE = re.compile(r"^go\.(mod|sum)$|\.(go|s|h|syso)$|(^|/)testdata/")
_LISTS_MODULES_TXT = re.compile(rb"(?m)^[0-9a-f]{64}  modules\.txt\r?$")


def listing_file(project: Project) -> Path:
    return project.module.with_name("vendor.sha256")


def _names_file(project: Project) -> Path:
    return project.module.with_name("module.files")


def require_room(project: Project) -> None:
    """Refuses a link or a stranger's file where the module and its two records go."""
    root, build = project.root, project.recipe.folders.build
    listing, names = listing_file(project), _names_file(project)
    in_the_way = [
        *ownership.blocking_folder(root, f"{build}/module/vendor"),
        *ownership.blocking_file(root, f"{build}/{listing.name}"),
        *ownership.blocking_file(root, f"{build}/{names.name}"),
    ]
    ownership.refuse(in_the_way, elsewhere("build"))
    if listing.exists() and not _LISTS_MODULES_TXT.search(listing.read_bytes()):
        in_the_way.append(listing)
    if names.exists() and not _read(names).startswith(_HEADER):
        in_the_way.append(names)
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
    if _names_file(project).exists():
        return _not_among(own, _recorded_names(project))
    if has_our_tree or listing_file(project).exists():
        # 0.1.0 kept no list of names. What it put here was Go source, or a copy of a file of the project.
        return _not_among(own, [name for name in own if _SOURCE_FILE.search(name) or (project.source / name).is_file()])
    return list(own)


def _not_among(found: Listing, ours: Collection[str]) -> list[str]:
    """We make no links, so one is a stranger whatever its name."""
    return [name for name, digest in found.items() if name not in ours or digest == NOT_A_FILE]


def installed_listing(project: Project) -> Listing:
    """Of the vendor tree as it was put there, for whichever lock. Empty if there is no record of it."""
    path = listing_file(project)
    return parse_listing(_read(path)) if path.exists() else {}


def _recorded_names(project: Project) -> set[str]:
    return set(_read(_names_file(project)).decode(errors="surrogateescape").split("\n")[1:-1])


def record_names(project: Project, names: Collection[str]) -> None:
    lines = "".join(f"{name}\n" for name in sorted(names))
    files.write_together({_names_file(project): _HEADER + lines.encode(errors="surrogateescape")})


def _read(record: Path) -> bytes:
    """A record that was committed with the module may have been checked out with CRLF."""
    return record.read_bytes().replace(b"\r\n", b"\n")
