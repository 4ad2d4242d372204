"""What a scan says about one advisory and one module, and the same as SARIF 2.1.0 and OpenVEX 0.2.0."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from pipeline.artifacts import sbom
from pipeline.core.digests import digest_of
from pipeline.core.documents import dump_json
from pipeline.core.report import Finding, Severity
from pipeline.project.lock import Lock

Level = Literal["required only", "linked", "called"]
Status = Literal["open", "accepted", "acceptance expired", "patched", "not affected", "withdrawn", "not checked"]


class Exposure(Struct, frozen=True):
    id: str
    aliases: list[str]
    summary: str
    module: str
    version: str
    fixed: str | None
    level: Level
    reachability_checked: bool
    status: Status = "open"
    note: str = ""  # why it has that status
    calls: list[str] = []  # from the program to the vulnerable function

    @property
    def is_open(self) -> bool:
        return self.status in ("open", "acceptance expired")

    @property
    def severity(self) -> Severity:
        """Linked code that was not analysed may be called, and so counts as called."""
        if self.status == "not checked":
            return "warning"
        if not self.is_open or self.level == "required only":
            return "note"
        return "error" if self.level == "called" or not self.reachability_checked else "warning"

    @property
    def reach(self) -> str:
        is_unknown = self.level == "linked" and not self.reachability_checked
        return "linked; reachability not checked" if is_unknown else self.level

    def finding(self) -> Finding:
        parts = [f"{self.module} {self.version}: {self.summary}".strip()]
        if self.status not in ("not affected", "withdrawn", "not checked"):
            parts += [self.reach, f"fixed in {self.fixed}" if self.fixed else "no fix is known"]
        parts += [f"{self.status}: {self.note}"] if self.status != "open" else []
        parts += [" > ".join(self.calls)] if self.calls else []
        return Finding(self.id, self.severity, "; ".join(parts), self.module)


def sarif(exposures: Sequence[Exposure], lock_file: str) -> bytes:
    rules = {
        e.id: {
            "id": e.id,
            "shortDescription": {"text": e.summary or e.id},
            "properties": {"tags": sorted(set(e.aliases))},
        }
        for e in exposures
    }
    location = {"physicalLocation": {"artifactLocation": {"uri": lock_file}, "region": {"startLine": 1}}}
    results = [
        {
            "ruleId": exposure.id,
            "level": exposure.severity,
            "message": {"text": exposure.finding().message},
            "locations": [location],
            "partialFingerprints": {"advisoryAndModule/v1": f"{exposure.id} {exposure.module}"},
            "suppressions": []
            if exposure.is_open or exposure.status == "not checked"
            else [{"kind": "external", "justification": exposure.note}],
        }
        for exposure in exposures
    ]
    driver = {"name": "schedforge", "language": "en-US", "rules": list(rules.values())}
    run = {"tool": {"driver": driver}, "language": "en-US", "newlineSequences": ["\n"], "results": results}
    return dump_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def openvex(exposures: Sequence[Exposure], lock: Lock, now: datetime) -> bytes:
    products = [f"pkg:generic/{program}@{lock.version_of(program)}" for program in lock.program]
    statements = [
        {
            "vulnerability": {
                "name": exposure.id,
                "description": exposure.summary,
                "aliases": sorted(set(exposure.aliases)),
            },
            "products": [
                {"@id": product, "subcomponents": [{"@id": sbom.purl(exposure.module, exposure.version)}]}
                for product in products
            ],
            **_vex_status(exposure),
        }
        for exposure in exposures
    ]
    header = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": f"urn:schedforge:vex:{digest_of(statements)[-32:]}"}
    return dump_json(header | {"author": "schedforge", "timestamp": now, "version": 1, "statements": statements})


def _vex_status(exposure: Exposure) -> dict[str, Any]:
    """An accepted risk is still a risk: it stays `affected`."""
    if exposure.status == "not checked":
        return {"status": "under_investigation", "status_notes": exposure.note}
    if exposure.status == "patched":
        return {"status": "fixed", "status_notes": exposure.note}
    if exposure.status in ("not affected", "withdrawn") or exposure.level == "required only":
        return {"status": "not_affected", "justification": "vulnerable_code_not_present"}
    if exposure.level == "called":
        remedy = f"Move {exposure.module} to {exposure.fixed}." if exposure.fixed else "No fix is known."
        return {
            "status": "affected",
            "action_statement": f"Accepted {exposure.note}" if exposure.status == "accepted" else remedy,
        }
    if exposure.reachability_checked:
        return {"status": "not_affected", "justification": "vulnerable_code_not_in_execute_path"}
    return {"status": "under_investigation", "status_notes": exposure.note or exposure.reach}
