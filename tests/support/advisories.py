"""Made-up advisories, as a vulnerability database serves them."""

import json


def advisory(number, module, *events, imports=(), **fields):
    """`events` alternate: introduced, fixed, introduced…"""
    ranges = [
        {"type": "SEMVER", "events": [{("introduced", "fixed")[n % 2]: version} for n, version in enumerate(events)]}
    ]
    affected = {
        "package": {"name": module, "ecosystem": "Go"},
        "ranges": ranges,
        "ecosystem_specific": {"imports": list(imports)},
    }
    entry = {"schema_version": "1.3.1", "id": f"GO-2099-{number:04}", "modified": "2026-01-02T00:00:00Z"}
    return entry | {"aliases": [f"CVE-2099-{number:04}"], "summary": f"Fault {number}", "affected": [affected]} | fields


def database(*entries):
    modules = {}
    for entry in entries:
        modules.setdefault(entry["affected"][0]["package"]["name"], []).append({"id": entry["id"]})
    documents = {f"ID/{entry['id']}.json": entry for entry in entries}
    documents["index/db.json"] = {"modified": "2026-01-02T00:00:00Z"}
    documents["index/modules.json"] = [{"path": path, "vulns": found} for path, found in modules.items()]
    documents["index/vulns.json"] = [{"id": entry["id"], "aliases": entry["aliases"]} for entry in entries]
    return {name: json.dumps(document).encode() for name, document in documents.items()}


def install(space, *entries):
    """Makes these the workspace's default database."""
    for name, content in database(*entries).items():
        space.write(f"../db/{name}", content)
    space.env["GOVULNDB"] = str(space.root.parent / "db")
