"""The names of a release's files."""

from pathlib import Path

from pipeline.artifacts import dist
from pipeline.project import layout

INPUTS = "inputs.tar"
NOTICES = "THIRD_PARTY_NOTICES.txt"
PROVENANCE = "provenance.intoto.json"

BUNDLE_SUFFIX = ".sigstore.json"
SIGNED_SUMS = f"SHA256SUMS{BUNDLE_SUFFIX}"
SIGNED_PROVENANCE = f"provenance{BUNDLE_SUFFIX}"
SIGNED_RUN = f"run{BUNDLE_SUFFIX}"
SIGNATURES = (SIGNED_SUMS, SIGNED_PROVENANCE, SIGNED_RUN)
"""These differ from run to run, so SHA256SUMS does not list them."""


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


def is_project_and_no_release(folder: Path) -> bool:
    """A project may have a THIRD_PARTY_NOTICES.txt of its own, and a recipe may stray into a release."""
    return layout.is_project(folder) and not (folder / INPUTS).exists()


def is_release(folder: Path) -> bool:
    """Any one sign is enough, so that removing files cannot turn a release into a plain list of checksums."""
    return any((folder / name).exists() for name in (INPUTS, NOTICES, PROVENANCE)) or any(folder.glob(image("*")))
