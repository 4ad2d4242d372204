"""Results on stdout, as text, JSON or Markdown. A function that prints a judgement returns its exit code."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec

from pipeline.core.report import Finding, Verdict
from pipeline.core.text import redact

if TYPE_CHECKING:
    from pipeline.stages.moves import Comparison, Move

# Text from a stranger's release must not move the cursor, or start a line that looks like a verdict of ours.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def line(text: str) -> None:
    print(_CONTROL.sub(" ", redact(text)).rstrip())


def as_json(value: object) -> None:
    print(redact(json.dumps(msgspec.to_builtins(value), indent=2)))


def exit_code(findings: Iterable[Finding]) -> int:
    return int(any(finding.severity == "error" for finding in findings))


def table(header: Sequence[str], rows: Sequence[Sequence[str]], form: str = "text") -> None:
    if not rows:
        return
    if form == "markdown":
        for row in (header, ["---"] * len(header), *rows):
            line("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")
        print()
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)))


def findings(found: Sequence[Finding], form: str, file: str = "", **extra: object) -> int:
    """`extra` goes into the JSON beside them. With `file`, each line begins with its place."""
    if form == "json":
        as_json({"findings": found, **extra})
    for finding in found if form != "json" else ():
        place = f"{file}:{finding.line}: " if file and finding.line else ""
        line(f"{'- ' * (form == 'markdown')}{place}{finding.severity}: {finding.message} [{finding.rule}]")
    return exit_code(found)


def verdicts(stream: Iterable[Verdict], form: str, **extra: object) -> int:
    """As text, each is printed as soon as it is reached."""
    seen = []
    for verdict in stream:
        seen.append(verdict)
        if form != "json":
            line(f"{verdict.status:<13}{verdict.check:<11} {verdict.message}")
            for detail in textwrap.indent(verdict.detail, " " * 25).splitlines():
                line(detail)
    failures = [Finding(verdict.check, "error", verdict.message) for verdict in seen if verdict.failed]
    if form == "json":
        as_json({"findings": failures, "verdicts": seen, **extra})
    return exit_code(failures)


def moves(moved: "Sequence[Move]", form: str, new: str = "to") -> None:
    rows = [(m.module, m.old or "-", m.new or "-", m.via, "yes" if m.linked else "no") for m in moved]
    table(("module", "from", new, "pulled by", "linked"), rows, form)


def comparison(compared: "Comparison", form: str) -> None:
    moves(compared.moves, form)
    table(
        ("cause", "what", "from", "to"), [(c.cause, c.name, c.old or "-", c.new or "-") for c in compared.changes], form
    )
