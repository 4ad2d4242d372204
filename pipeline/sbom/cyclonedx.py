"""An SBOM in CycloneDX 1.6."""

from typing import Any
from urllib.parse import quote

from pipeline.core.documents import dump_json
from pipeline.go import dirhash
from pipeline.sbom.components import Component, Subject


def dump(subject: Subject) -> bytes:
    program = {
        "type": "application",
        "bom-ref": subject.name,
        "name": subject.name,
        "version": subject.version,
        "hashes": [{"alg": "SHA-256", "content": subject.sha256}],
        "properties": [_property(f"build:{key}", value) for key, value in subject.settings],
    }
    purls = sorted({component.purl for component in subject.components})
    return dump_json(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "serialNumber": subject.serial.urn,
            "version": 1,
            "metadata": {
                "component": program,
                "tools": {"components": [{"type": "application", "name": "schedforge"}]},
            },
            "components": [_component(component) for component in subject.components],
            "dependencies": [{"ref": subject.name, "dependsOn": purls}],
        }
    )


def _component(component: Component) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": "library", "bom-ref": component.purl, "name": component.path}
    if component.version:
        entry["version"] = component.version
    entry["purl"] = component.purl
    if component.license:
        entry["licenses"] = [{"expression": component.license}]
    else:
        entry["properties"] = [_property("license", "unknown")]  # CycloneDX has no word of its own for that
    if not component.patches:
        entry |= _hashes(component)
    if component.patches or component.replaces:
        entry["pedigree"] = _pedigree(component)
    return entry


def _property(name: str, value: str) -> dict[str, str]:
    return {"name": f"schedforge:{name}", "value": value}


def _pedigree(component: Component) -> dict[str, Any]:
    ancestors = []
    if component.patches:
        # The published module's hash is not that of patched code, so it goes to the ancestor.
        ancestors.append({"type": "library", "name": component.path, "purl": component.purl} | _hashes(component))
    if component.replaces:
        name = component.replaces.removeprefix("pkg:golang/")
        ancestors.append({"type": "library", "name": name, "purl": component.replaces})
    patches = [{"type": "unofficial", "diff": {"url": quote(patch.file)}} for patch in component.patches]
    return {"ancestors": ancestors, "patches": patches, "notes": component.title}


def _hashes(component: Component) -> dict[str, Any]:
    if not component.h1:
        return {}
    return {"hashes": [{"alg": "SHA-256", "content": dirhash.to_hex(component.h1)}]}
