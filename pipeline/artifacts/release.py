"""The names of a release's files."""

import re
from collections.abc import Iterable
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.go.compiler import PLATFORMS
from pipeline.project import layout
from pipeline.project.recipe import PROGRAM_NAME

INPUTS = "inputs.tar"
NOTICES = "THIRD_PARTY_NOTICES.txt"
PROVENANCE = "provenance.intoto.json"

BUNDLE_SUFFIX = ".sigstore.json"
SIGNED_SUMS = f"SHA256SUMS{BUNDLE_SUFFIX}"
SIGNED_PROVENANCE = f"provenance{BUNDLE_SUFFIX}"
SIGNED_RUN = f"run{BUNDLE_SUFFIX}"
SIGNATURES = (SIGNED_SUMS, SIGNED_PROVENANCE, SIGNED_RUN)
"""These differ from run to run, so SHA256SUMS does not list them."""

_ANY_PLATFORM = "|".join(platform.replace("/", "-") for platform in PLATFORMS)
_BINARY = re.compile(rf"(?P<program>{PROGRAM_NAME})-(?P<platform>{_ANY_PLATFORM})")


def binary(name: str) -> str:
    """The release's name for a binary of dist/."""
    platform, program = dist.split_name(name)
    return f"{program}-{platform.replace('/', '-')}"


def cyclonedx(name: str) -> str:
    return f"{binary(name)}.cdx.json"


def spdx(name: str) -> str:
    return f"{binary(name)}.spdx.json"


def image(program: str) -> str:
    return f"{program}.oci.tar"


def binaries_among(files: Iterable[str]) -> dict[str, str]:
    """The files that are named as binaries, by their names in dist/."""
    matches = filter(None, map(_BINARY.fullmatch, files))
    return {f"{match['platform']}/{match['program']}": match[0] for match in matches}


def is_release_file(name: str) -> bool:
    """Whether a release can have a file of this name, other than SHA256SUMS."""
    is_of_a_binary = _BINARY.fullmatch(re.sub(r"\.(cdx|spdx)\.json$", "", name))
    is_an_image = re.fullmatch(rf"{PROGRAM_NAME}\.oci\.tar", name)
    return bool(is_of_a_binary or is_an_image) or name in (INPUTS, NOTICES, PROVENANCE, *SIGNATURES)


def is_project_and_no_release(folder: Path) -> bool:
    """A project may have a THIRD_PARTY_NOTICES.txt of its own, and a recipe may stray into a release."""
    return layout.is_project(folder) and not (folder / INPUTS).exists()


def is_release(folder: Path) -> bool:
    """Any one sign is enough, so that removing files cannot turn a release into a plain list of checksums."""
    signs = (INPUTS, NOTICES, PROVENANCE, SIGNED_PROVENANCE, SIGNED_RUN)
    return any((folder / name).exists() for name in signs) or any(folder.glob(image("*")))
