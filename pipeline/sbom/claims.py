"""Reading back what an SBOM says, in either format."""

from msgspec import Struct, field

from pipeline.core.documents import parse_json


class _Hash(Struct):
    content: str = ""
    checksum_value: str = field(name="checksumValue", default="")


class _Reference(Struct, rename="camel"):
    reference_locator: str


class _Property(Struct):
    name: str = ""
    value: str = ""


class _Entry(Struct, rename="camel"):
    name: str = ""
    version: str = ""
    version_info: str = ""
    purl: str = ""
    comment: str = ""
    properties: list[_Property] = []
    hashes: list[_Hash] = []
    checksums: list[_Hash] = []
    external_refs: list[_Reference] = []


class _Metadata(Struct):
    component: _Entry


class _Document(Struct):
    """As much of either format as is read here."""

    metadata: _Metadata | None = None
    components: list[_Entry] = []
    packages: list[_Entry] = []


def claims(data: bytes, name: str) -> tuple[set[str], set[str]]:
    """The hashes that an SBOM gives its subject, and the purls that it lists."""
    document = parse_json(data, _Document, name)
    subjects = [document.metadata.component] if document.metadata else document.packages[:1]
    hashes = {entry.content for subject in subjects for entry in subject.hashes}
    hashes |= {entry.checksum_value for subject in subjects for entry in subject.checksums}
    purls = {component.purl for component in document.components}
    purls |= {reference.reference_locator for package in document.packages for reference in package.external_refs}
    return hashes, purls


def settings(data: bytes, name: str) -> str:
    """The platform and flags that an SBOM gives its subject, as `KEY=VALUE` words. Empty in one that 0.1.0 wrote."""
    document = parse_json(data, _Document, name)
    if document.metadata:
        properties = document.metadata.component.properties
        return " ".join(f"{each.name.removeprefix('schedforge:build:')}={each.value}" for each in properties)
    return document.packages[0].comment.removeprefix("Built with ") if document.packages else ""


def entries(data: bytes, name: str) -> set[str]:
    """Each component's `NAME VERSION`, which is what a person reads, and some scanners too."""
    document = parse_json(data, _Document, name)
    listed = [*document.components, *document.packages[1:]]
    return {f"{entry.name} {entry.version or entry.version_info}".strip() for entry in listed}
