"""What checks conclude."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from pipeline.core.errors import InputError, VerificationError

Severity = Literal["error", "warning", "note"]


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    message: str
    module: str | None = None
    line: int | None = None


class Verdict(Struct, frozen=True):
    """One check. What could not be checked is never "ok"."""

    check: str
    status: Literal["ok", "failed", "not checked", "not recorded"]
    message: str
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.status == "failed"


def judge(check: str, test: Callable[[], str]) -> Verdict:
    """Runs a test that returns what it established, or raises. A failing machine proves nothing, and propagates."""
    try:
        return Verdict(check, "ok", test())
    except (VerificationError, InputError) as error:
        return Verdict(check, "failed", error.reason, error.detail)
