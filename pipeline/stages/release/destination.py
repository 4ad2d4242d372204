"""The folder that a release goes to. It is replaced whole, so it may hold nothing but an earlier release."""

import contextlib
import shutil
from pathlib import Path

from pipeline.artifacts import checksums, release
from pipeline.core import files, ownership
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import listed, read_bytes
from pipeline.project.layout import Project, elsewhere
from pipeline.signing import attestation

_ELSEWHERE = f"{elsewhere('release')}, or for one release with --output"


def choose(project: Project, output: Path | None) -> Path:
    if not output:
        ownership.refuse(ownership.blocking_folder(project.root, project.recipe.folders.release), _ELSEWHERE)
        return project.release
    ownership.refuse(ownership.blocking_folder(output.parent, output.name), _ELSEWHERE)
    for ours in (project.dist, project.module):
        if output.resolve().is_relative_to(ours) or ours.is_relative_to(output.resolve()):
            raise InputError(f"a release in {output} would overlap {ours}", hint="name a folder of its own")
    return output


def require_ours(folder: Path) -> None:
    if not folder.exists():
        return
    ours = _files_of_earlier_release(folder)
    strangers = [
        path.name
        for path in sorted(folder.iterdir())
        if ownership.is_no_plain_file(path) or not (path.name in ours or ownership.is_litter(path.name))
    ]
    if strangers:
        reason = f"{folder} would be replaced, and holds {listed(strangers)}, which is not a release's"
        raise InputError(reason, hint=f"move that away, or {_ELSEWHERE}")


def _files_of_earlier_release(folder: Path) -> set[str]:
    """Either record will do if the other is damaged. The provenance comes first: nobody regenerates it by hand."""
    names = _in_provenance(folder) or _in_checksums(folder)
    if release.INPUTS not in names:
        return set()
    signatures = [name for name in release.SIGNATURES if _is_our_signature(folder / name)]
    return {checksums.FILE_NAME, release.PROVENANCE, *signatures, *filter(release.is_release_file, names)}


def _is_our_signature(path: Path) -> bool:
    """Ours is indented. One that the user made with cosign, for a release that we left unsigned, is one line."""
    return path.is_file() and read_bytes(path).startswith(b'{\n  "')


def _in_provenance(folder: Path) -> set[str]:
    with contextlib.suppress(InputError, VerificationError):
        data = read_bytes(folder / release.PROVENANCE)
        return set(attestation.parse(data, release.PROVENANCE, attestation.PROVENANCE).hashes)
    return set()


def _in_checksums(folder: Path) -> set[str]:
    with contextlib.suppress(InputError):
        names = set(checksums.read(folder / checksums.FILE_NAME).hashes)
        return names if release.PROVENANCE in names else set()
    return set()


def replace(new: Path, target: Path) -> None:
    """The build took a while, so `target` is looked at again. A file manager's litter is not ours either, and stays."""
    ownership.refuse(ownership.blocking_folder(target.parent, target.name), _ELSEWHERE)
    require_ours(target)
    for path in target.glob("*"):
        if ownership.is_litter(path.name):
            shutil.copy2(path, new)
    files.replace_folder(new, target)
