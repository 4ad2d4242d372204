"""A bundle: the inputs of a build in one reproducible tar. A release's inputs.tar is one without the toolchain.

manifest.json   the format, the suffix, the toolchain's host, and the SHA-256 of every other entry
project/        the recipe, the lock, the patches and the image's files
module/         go.mod, go.sum, the source and vendor/
toolchain/      the Go that the lock pins
"""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct

from pipeline.core import archive, limits
from pipeline.core.archive import Member
from pipeline.core.digests import Listing, below, differences, hash_file, sha256, tree_digest
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import listed, read_text
from pipeline.go import modfile
from pipeline.go.toolchain import Toolchain
from pipeline.project import consistency, freshness, patches, recipe
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.source import Source
from pipeline.project.tree import Tree

FORMAT = 1
_MANIFEST = "manifest.json"
_HINT = "get the file again from where it was made"


class _Format(Struct):
    format: int


class _Manifest(_Format, forbid_unknown_fields=True):
    suffix: str
    toolchain_host: str
    files: dict[str, str]


class Bundle(NamedTuple):
    project: Project  # holds no source: that is in the tree
    tree: Tree
    toolchain_host: str


def write(target: IO[bytes], project: Project, tree: Tree, toolchain: Toolchain | None = None) -> None:
    """`tree` must have just been checked."""
    members = _project_files(project, with_record=bool(toolchain))
    listing = {name: _hash_of(member) for name, member in members.items()}
    folders = {"module": (tree.folder, tree.listing)}
    if toolchain:
        folders["toolchain"] = (toolchain.root, toolchain.listing)
    for prefix, (root, hashes) in folders.items():
        members |= {f"{prefix}/{name}": Member(root / name) for name in hashes}
        listing |= {f"{prefix}/{name}": digest for name, digest in hashes.items()}
    host = toolchain.pin.host if toolchain else ""
    members[_MANIFEST] = Member(dump_json(_Manifest(FORMAT, tree.lock.source.suffix, host, listing)))
    archive.write_tar(target, members)


def _project_files(project: Project, *, with_record: bool) -> dict[str, Member]:
    """Text is stored with LF line ends, so that every checkout gives the same bundle."""
    texts = [recipe.FILE_NAME, project.lock_name]
    if with_record and (project.root / project.recorded_sums_name).exists():
        texts.append(project.recorded_sums_name)
    members = {name: Member(read_text(project.root / name).encode()) for name in texts}
    members |= {patch.file: Member(patches.content(project.file(patch.file))) for patch in project.recipe.patch}
    members |= {name: Member(project.file(name)) for name in project.recipe.image_files}
    return {f"project/{Path(name)}": member for name, member in members.items()}


def _hash_of(member: Member) -> str:
    return hash_file(member.content) if isinstance(member.content, Path) else sha256(member.content)


def is_bundle(path: Path) -> bool:
    """Whether a file begins as one of ours with a toolchain does. A release's inputs.tar is none."""
    try:
        with path.open("rb") as file, archive.open_tar(file, path.name) as entries:
            for name, content in entries:
                return name == _MANIFEST and bool(_parse_manifest(content, path.name).toolchain_host)
    except (InputError, VerificationError):
        pass
    return False


def read(path: Path, folder: Path, *, whole: bool = True) -> Bundle:
    """Unpacks into `folder` and checks all of it, but for the toolchain, against its lock.

    Unless `whole`, the vendor tree is hashed and not written.
    """
    found, manifest = _unpack(path, folder, whole=whole)
    if changes := differences(manifest.files, found):
        raise VerificationError(f"{path.name} was altered: {listed(map(str, changes))}", hint=_HINT)
    project = Project.read(folder / "project")
    lock = project.read_lock()
    if not lock:
        raise InputError(f"{path.name} holds no lock", hint=_HINT)
    faults = list(_departures_from_lock(project, lock, folder / "module", below(found, "module/vendor")))
    if not faults:
        module = modfile.read(folder / "module/go.mod")
        faults += consistency.contradictions(project, lock, module, folder / "module")
    if faults:
        raise VerificationError(f"{path.name} does not match its own lock: {listed(faults)}", hint=_HINT)
    source = Source(folder / "module", module)
    source.add(program.package for program in lock.program.values())
    tree = Tree(lock.with_suffix(manifest.suffix), folder / "module", source.listing(), below(found, "module"))
    return Bundle(project, tree, manifest.toolchain_host)


def _departures_from_lock(project: Project, lock: Lock, module: Path, vendored: Listing) -> Iterator[str]:
    yield from freshness.module_changes(module, lock)
    yield from freshness.patch_changes(project, lock)
    if project.recipe.digest() != lock.digests.recipe:
        yield "the recipe has changed"
    if tree_digest(vendored) != lock.digests.vendor:
        yield "the vendor tree has changed"


def _unpack(path: Path, folder: Path, *, whole: bool) -> tuple[Listing, _Manifest]:
    if not path.is_file():
        raise InputError(f"{path} is not a file", hint="check the path")
    if path.stat().st_size > limits.ARCHIVE_BYTES:
        raise InputError(f"{path.name} is larger than {limits.human_size(limits.ARCHIVE_BYTES)}", hint=_HINT)
    found: Listing = {}
    manifest = None
    with path.open("rb") as file, archive.open_tar(file, path.name) as entries:
        for name, content in entries:
            if name == _MANIFEST:
                manifest = _parse_manifest(content, path.name)
            elif whole or not name.startswith("module/vendor/"):
                archive.unpack_entry(content, folder / name)
                found[name] = hash_file(folder / name)
            else:
                found[name] = archive.hash_entry(content)
    if manifest is None:
        raise InputError(f"{path.name} is not a schedforge bundle: it has no {_MANIFEST}", hint=_HINT)
    return found, manifest


def _parse_manifest(content: IO[bytes], name: str) -> _Manifest:
    data = content.read(4 * limits.TEXT_BYTES)
    found = parse_json(data, _Format, f"{_MANIFEST} in {name}").format
    if found > FORMAT:
        reason = f"{name} has format {found}, and this schedforge reads up to {FORMAT}"
        raise InputError(reason, hint="upgrade schedforge")
    return parse_json(data, _Manifest, f"{_MANIFEST} in {name}")
