"""A scan's result in SARIF 2.1.0, for code-scanning services."""

from collections.abc import Sequence
from typing import Any

from pipeline.core.documents import dump_json
from pipeline.vulnerabilities.vulnerability import Vulnerability


def dump(exposures: Sequence[Vulnerability], lock_file: str) -> bytes:
    rules = {vulnerability.id: _rule(vulnerability) for vulnerability in exposures}
    run = {
        "tool": {"driver": {"name": "schedforge", "language": "en-US", "rules": list(rules.values())}},
        "language": "en-US",
        "newlineSequences": ["\n"],
        "results": [_result(vulnerability, lock_file) for vulnerability in exposures],
    }
    return dump_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rule(vulnerability: Vulnerability) -> dict[str, Any]:
    return {
        "id": vulnerability.id,
        "shortDescription": {"text": vulnerability.summary or vulnerability.id},
        "properties": {"tags": sorted(set(vulnerability.aliases))},
    }


def _result(vulnerability: Vulnerability, lock_file: str) -> dict[str, Any]:
    is_settled = not vulnerability.is_open and vulnerability.status != "not checked"
    return {
        "ruleId": vulnerability.id,
        "level": vulnerability.severity,
        "message": {"text": vulnerability.finding().message},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": lock_file}, "region": {"startLine": 1}}}],
        "partialFingerprints": {"advisoryAndModule/v1": f"{vulnerability.id} {vulnerability.module}"},
        "suppressions": [{"kind": "external", "justification": vulnerability.note}] if is_settled else [],
    }
