"""CycloneDX 1.6 and SPDX 2.3 for one binary. Every field comes from the inputs, none from the clock."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct, field

from pipeline.artifacts.osv import STDLIB
from pipeline.core.documents import dump_json, parse_json
from pipeline.go import dirhash
from pipeline.project.lock import Lock, Patch


class Component(NamedTuple):
    path: str  # where the code really comes from: for a fork, the fork
    version: str
    h1: str = ""
    license: str | None = None
    replaces: str = ""  # the purl of the module that it stands in for
    patches: tuple[Patch, ...] = ()

    @property
    def purl(self) -> str:
        return purl(self.path, self.version)

    @property
    def title(self) -> str:
        changes = [f"replaces {self.replaces}"] if self.replaces else []
        changes += [f"patched by {patch.file} ({patch.digest})" for patch in self.patches]
        return "; ".join([f"{self.path} {self.version}".strip(), *changes])


class Subject(NamedTuple):
    name: str
    version: str
    sha256: str
    date: str
    components: list[Component]

    @property
    def serial(self) -> uuid.UUID:
        return uuid.uuid5(uuid.NAMESPACE_URL, f"schedforge:{self.name}:{self.sha256}")


def purl(path: str, version: str) -> str:
    return f"pkg:golang/{quote(path)}" + (f"@{quote(version)}" if version else "")


def components(linked: Iterable[str], lock: Lock, licenses: Mapping[str, str | None]) -> list[Component]:
    """Which modules comes from the binary; what they are, from the lock."""
    found = [Component(STDLIB, lock.go.version, license="BSD-3-Clause")]
    for path in sorted(linked):
        module = lock.module[path]
        origin, version = module.origin(path)
        replaces = purl(path, module.version) if module.is_substituted(path) else ""
        found.append(Component(origin, version, module.h1, licenses.get(path), replaces, tuple(lock.patches_of(path))))
    return found


def cyclonedx(subject: Subject) -> bytes:
    program = {"type": "application", "bom-ref": subject.name, "name": subject.name, "version": subject.version}
    return dump_json(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "serialNumber": subject.serial.urn,
            "version": 1,
            "metadata": {
                "component": program | {"hashes": [{"alg": "SHA-256", "content": subject.sha256}]},
                "tools": {"components": [{"type": "application", "name": "schedforge"}]},
            },
            "components": [_cyclonedx_component(component) for component in subject.components],
            "dependencies": [{"ref": subject.name, "dependsOn": sorted({c.purl for c in subject.components})}],
        }
    )


def _cyclonedx_component(component: Component) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": "library", "name": component.path, "version": component.version}
    entry |= {"bom-ref": component.purl, "purl": component.purl}
    if component.license:
        entry["licenses"] = [{"expression": component.license}]
    hashes = {"hashes": [{"alg": "SHA-256", "content": dirhash.to_hex(component.h1)}]} if component.h1 else {}
    if not component.patches and not component.replaces:
        return entry | hashes
    # The published module's hash is not that of patched code, so it goes to the ancestor.
    ancestor = {"type": "library", "name": component.path, "purl": component.purl} | hashes
    upstream = {"type": "library", "name": component.replaces.removeprefix("pkg:golang/"), "purl": component.replaces}
    entry["pedigree"] = {
        "ancestors": [*([ancestor] if component.patches else []), *([upstream] if component.replaces else [])],
        "patches": [{"type": "unofficial", "diff": {"url": quote(patch.file)}} for patch in component.patches],
        "notes": component.title,
    }
    return entry if component.patches else entry | hashes


def spdx(subject: Subject) -> bytes:
    program = _spdx_package("SPDXRef-Program", subject.name, subject.version, subject.sha256)
    packages = [_spdx_component(f"SPDXRef-Module-{n}", component) for n, component in enumerate(subject.components)]
    edges = [("SPDXRef-DOCUMENT", "DESCRIBES", program), *(("SPDXRef-Program", "STATIC_LINK", p) for p in packages)]
    return dump_json(
        {
            "spdxVersion": "SPDX-2.3",
            "dataLicense": "CC0-1.0",
            "SPDXID": "SPDXRef-DOCUMENT",
            "name": subject.name,
            "documentNamespace": subject.serial.urn,
            "creationInfo": {"created": subject.date, "creators": ["Tool: schedforge"]},
            "packages": [program, *packages],
            "relationships": [
                {"spdxElementId": source, "relationshipType": kind, "relatedSpdxElement": target["SPDXID"]}
                for source, kind, target in edges
            ],
        }
    )


def _spdx_package(identifier: str, name: str, version: str, sha256: str) -> dict[str, Any]:
    entry = {"SPDXID": identifier, "name": name, "downloadLocation": "NOASSERTION", "filesAnalyzed": False}
    checksums = {"checksums": [{"algorithm": "SHA256", "checksumValue": sha256}]} if sha256 else {}
    return entry | checksums | ({"versionInfo": version} if version else {})


def _spdx_component(identifier: str, component: Component) -> dict[str, Any]:
    digest = dirhash.to_hex(component.h1) if component.h1 and not component.patches else ""
    reference = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": component.purl}
    entry = _spdx_package(identifier, component.path, component.version, digest)
    entry |= {"externalRefs": [reference], "licenseDeclared": component.license or "NOASSERTION"}
    if component.patches or component.replaces:
        entry["sourceInfo"] = f"{component.title}; before any patch it has {component.h1}"
    return entry


class _Hash(Struct):
    content: str = ""
    checksum_value: str = field(name="checksumValue", default="")


class _Reference(Struct, rename="camel"):
    reference_locator: str


class _Entry(Struct, rename="camel"):
    purl: str = ""
    hashes: list[_Hash] = []
    checksums: list[_Hash] = []
    external_refs: list[_Reference] = []


class _Metadata(Struct):
    component: _Entry


class _Document(Struct):
    """As much of either format as `claims` reads."""

    metadata: _Metadata | None = None
    components: list[_Entry] = []
    packages: list[_Entry] = []


def claims(data: bytes, name: str) -> tuple[set[str], set[str]]:
    """The hashes that an SBOM gives its subject, and the purls that it lists."""
    document = parse_json(data, _Document, name)
    subjects = [document.metadata.component] if document.metadata else document.packages[:1]
    hashes = {h.content or h.checksum_value for subject in subjects for h in subject.hashes + subject.checksums}
    purls = {entry.purl for entry in document.components}
    return hashes, purls | {ref.reference_locator for entry in document.packages for ref in entry.external_refs}
