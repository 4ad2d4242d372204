"""The inputs of a build in one reproducible tar: a release's inputs.tar, or with the toolchain, a bundle.

manifest.json   the format, the suffix, the toolchain's host, and the SHA-256 of every other entry
project/        the recipe, the lock, the patches and the image's files
module/         go.mod, go.sum, the source and vendor/
toolchain/      in a bundle only
"""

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
from pipeline.project import freshness, layout, patches, recipe
from pipeline.project.layout import Project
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


class Snapshot(NamedTuple):
    project: Project  # holds no source: that is in the tree
    tree: Tree
    toolchain_host: str


def write(target: IO[bytes], project: Project, tree: Tree, toolchain: Toolchain | None = None) -> None:
    """`tree` must have just been checked."""
    texts = [recipe.FILE_NAME, layout.LOCK]
    if toolchain and (project.root / layout.RECORDED_SUMS).exists():
        texts.append(layout.RECORDED_SUMS)
    contents = {f"project/{name}": read_text(project.root / name).encode() for name in texts}
    contents |= {f"project/{Path(p.file)}": patches.content(project.file(p.file)) for p in project.recipe.patch}
    members = {name: Member(content) for name, content in contents.items()}
    listing = {name: sha256(content) for name, content in contents.items()}
    for name in project.recipe.image.files.values():
        members[f"project/{Path(name)}"] = Member(project.file(name))
        listing[f"project/{Path(name)}"] = hash_file(project.file(name))
    trees = [("module", tree.folder, tree.listing)]
    for prefix, root, names in (*trees, *([("toolchain", toolchain.root, toolchain.listing)] if toolchain else [])):
        members |= {f"{prefix}/{name}": Member(root / name) for name in names}
        listing |= {f"{prefix}/{name}": digest for name, digest in names.items()}
    manifest = _Manifest(FORMAT, tree.lock.source.suffix, toolchain.pin.host if toolchain else "", listing)
    archive.write_tar(target, members | {_MANIFEST: Member(dump_json(manifest))})


def read(path: Path, folder: Path, *, whole: bool = True) -> Snapshot:
    """Unpacks into `folder` and checks all of it, but for the toolchain, against its lock.

    Unless `whole`, the vendor tree is hashed and not written.
    """
    found, manifest = _unpack(path, folder, whole=whole)
    if changes := differences(manifest.files, found):
        raise VerificationError(f"{path.name} was altered: {listed(map(str, changes))}", hint=_HINT)
    project = Project.read(folder / "project")
    if not (lock := project.read_lock()):
        raise InputError(f"{path.name} holds no lock", hint=_HINT)
    faults = list(freshness.module_changes(folder / "module", lock))
    faults += (f"{p.file} has changed" for p in lock.patch if patches.digest(project.file(p.file)) != p.digest)
    if project.recipe.digest() != lock.digests.recipe:
        faults.append("the recipe has changed")
    if tree_digest(below(found, "module/vendor")) != lock.digests.vendor:
        faults.append("the vendor tree has changed")
    if faults:
        raise VerificationError(f"{path.name} does not match its own lock: {listed(faults)}", hint=_HINT)
    source = Source(folder / "module", modfile.read(folder / "module/go.mod"))
    source.add(program.package for program in lock.program.values())
    tree = Tree(lock.with_suffix(manifest.suffix), folder / "module", source.listing(), below(found, "module"))
    return Snapshot(project, tree, manifest.toolchain_host)


def _unpack(path: Path, folder: Path, *, whole: bool) -> tuple[Listing, _Manifest]:
    if not path.is_file():
        raise InputError(f"{path} is not a file", hint="check the path")
    found: Listing = {}
    manifest = None
    with path.open("rb") as file, archive.open_tar(file, path.name) as entries:
        for name, content in entries:
            if name == _MANIFEST:
                manifest = _parse_manifest(content.read(4 * limits.TEXT_BYTES), path.name)
            elif whole or not name.startswith("module/vendor/"):
                archive.unpack_entry(content, folder / name)
                found[name] = hash_file(folder / name)
            else:
                found[name] = archive.hash_entry(content)
    if manifest is None:
        raise InputError(f"{path.name} is not a schedforge bundle: it has no {_MANIFEST}", hint=_HINT)
    return found, manifest


def _parse_manifest(data: bytes, name: str) -> _Manifest:
    if (found := parse_json(data, _Format, f"{_MANIFEST} in {name}").format) > FORMAT:
        raise InputError(
            f"{name} has format {found}, and this schedforge reads up to {FORMAT}", hint="upgrade schedforge"
        )
    return parse_json(data, _Manifest, f"{_MANIFEST} in {name}")
