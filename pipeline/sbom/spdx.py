"""An SBOM in SPDX 2.3."""

from typing import Any

from pipeline.core.documents import dump_json
from pipeline.go import dirhash
from pipeline.sbom.components import Component, Subject

_DOCUMENT = "SPDXRef-DOCUMENT"
_PROGRAM = "SPDXRef-Program"
_UNKNOWN = "NOASSERTION"


def dump(subject: Subject) -> bytes:
    program = _package(_PROGRAM, subject.name, subject.version, subject.sha256)
    if subject.settings:
        program["comment"] = "Built with " + " ".join(f"{key}={value}" for key, value in subject.settings)
    packages = [program]
    relationships = [_relationship(_DOCUMENT, "DESCRIBES", _PROGRAM)]
    for number, component in enumerate(subject.components):
        identifier = f"SPDXRef-Module-{number}"
        packages.append(_component(identifier, component))
        relationships.append(_relationship(_PROGRAM, "STATIC_LINK", identifier))
    return dump_json(
        {
            "spdxVersion": "SPDX-2.3",
            "dataLicense": "CC0-1.0",
            "SPDXID": _DOCUMENT,
            "name": subject.name,
            "documentNamespace": subject.serial.urn,
            "creationInfo": {"created": subject.date, "creators": ["Tool: schedforge"]},
            "packages": packages,
            "relationships": relationships,
        }
    )


def _relationship(source: str, kind: str, target: str) -> dict[str, str]:
    return {"spdxElementId": source, "relationshipType": kind, "relatedSpdxElement": target}


def _package(identifier: str, name: str, version: str, sha256: str) -> dict[str, Any]:
    entry: dict[str, Any] = {"SPDXID": identifier, "name": name, "downloadLocation": _UNKNOWN, "filesAnalyzed": False}
    if version:
        entry["versionInfo"] = version
    if sha256:
        entry["checksums"] = [{"algorithm": "SHA256", "checksumValue": sha256}]
    return entry


def _component(identifier: str, component: Component) -> dict[str, Any]:
    # The published module's hash is not that of patched code.
    digest = "" if component.patches else dirhash.to_hex(component.h1)
    reference = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": component.purl}
    entry = _package(identifier, component.path, component.version, digest)
    entry["externalRefs"] = [reference]
    entry["licenseDeclared"] = component.license or _UNKNOWN
    if component.patches or component.replaces:
        entry["sourceInfo"] = f"{component.title}; before any patch it has {component.h1}"
    return entry
