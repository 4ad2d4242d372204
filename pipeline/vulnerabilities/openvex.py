"""A scan's result in OpenVEX 0.2.0, which tells other scanners what applies."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pipeline.core.digests import digest_of
from pipeline.core.documents import dump_json
from pipeline.project.lock import Lock
from pipeline.sbom.components import purl
from pipeline.vulnerabilities.vulnerability import Vulnerability


def dump(exposures: Sequence[Vulnerability], lock: Lock, now: datetime) -> bytes:
    products = [f"pkg:generic/{program}@{lock.version_of(program)}" for program in lock.program]
    statements = [_statement(vulnerability, products) for vulnerability in exposures]
    return dump_json(
        {
            "@context": "https://openvex.dev/ns/v0.2.0",
            "@id": f"urn:schedforge:vex:{digest_of(statements)[-32:]}",
            "author": "schedforge",
            "timestamp": now,
            "version": 1,
            "statements": statements,
        }
    )


def _statement(vulnerability: Vulnerability, products: Sequence[str]) -> dict[str, Any]:
    component = {"@id": purl(vulnerability.module, vulnerability.version)}
    return {
        "vulnerability": {
            "name": vulnerability.id,
            "description": vulnerability.summary,
            "aliases": sorted(set(vulnerability.aliases)),
        },
        "products": [{"@id": product, "subcomponents": [component]} for product in products],
        **_status(vulnerability),
    }


def _status(vulnerability: Vulnerability) -> dict[str, str]:
    if vulnerability.status == "not checked":
        return {"status": "under_investigation", "status_notes": vulnerability.note}
    if vulnerability.status == "patched":
        return {"status": "fixed", "status_notes": vulnerability.note}
    if vulnerability.status in ("not affected", "withdrawn") or vulnerability.level == "required only":
        return {"status": "not_affected", "justification": "vulnerable_code_not_present"}
    if vulnerability.level == "called":
        return {"status": "affected", "action_statement": _action(vulnerability)}
    if vulnerability.reachability_checked:
        return {"status": "not_affected", "justification": "vulnerable_code_not_in_execute_path"}
    return {"status": "under_investigation", "status_notes": vulnerability.note or vulnerability.reach}


def _action(vulnerability: Vulnerability) -> str:
    """An accepted risk is still a risk: it stays `affected`."""
    if vulnerability.status == "accepted":
        return f"Accepted {vulnerability.note}"
    if vulnerability.fixed:
        return f"Move {vulnerability.module} to {vulnerability.fixed}."
    return "No fix is known."
