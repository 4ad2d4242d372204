"""Results on stdout, as text, JSON or Markdown. A function that prints a judgement returns its exit code."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from pipeline import api
from pipeline.api import Change, Finding, Verdict, VersionChange

# Text from a stranger's release must not move the cursor, or start a line that looks like a verdict of ours.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_MESSAGE_INDENT = " " * 25


def line(text: str) -> None:
    print(_CONTROL.sub(" ", api.redact(text)).rstrip())


def item(text: str, form: str) -> None:
    """A line that is one of a list."""
    line(f"- {text}" if form == "markdown" else text)


def short(path: Path) -> Path:
    """From the working directory, if it is below that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def as_json(value: object) -> None:
    print(api.redact(json.dumps(msgspec.to_builtins(value), indent=2)))


def exit_code(findings: Iterable[Finding]) -> int:
    return int(any(finding.severity == "error" for finding in findings))


def table(header: Sequence[str], rows: Sequence[Sequence[str]], form: str = "text") -> None:
    if not rows:
        return
    if form == "markdown":
        for row in (header, ["---"] * len(header), *rows):
            cells = (cell.replace("|", "\\|") for cell in row)
            line(f"| {' | '.join(cells)} |")
        print()
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)))


def findings(found: Sequence[Finding], form: str, file: str = "", **extra: object) -> int:
    """`extra` goes into the JSON beside them. With `file`, each line begins with its place."""
    if form == "json":
        as_json({"findings": found, **extra})
    else:
        for finding in found:
            place = f"{file}:{finding.line}: " if file and finding.line else ""
            item(f"{place}{finding.severity}: {finding.message} [{finding.rule}]", form)
    return exit_code(found)


def verdict(reached: Verdict) -> None:
    line(f"{reached.status:<13}{reached.check:<11} {reached.message}")
    for detail in textwrap.indent(reached.detail, _MESSAGE_INDENT).splitlines():
        line(detail)


def verdicts(stream: Iterable[Verdict], form: str, **extra: object) -> int:
    """`extra` goes into the JSON beside them."""
    seen = []
    for reached in stream:
        seen.append(reached)
        if form != "json":
            verdict(reached)
    return conclusion(seen, form, **extra)


def conclusion(reached: Sequence[Verdict], form: str, **extra: object) -> int:
    """For verdicts that, as text, were printed as they came."""
    failures = [Finding(each.check, "error", each.message) for each in reached if each.failed]
    if form == "json":
        as_json({"findings": failures, "verdicts": reached, **extra})
    return exit_code(failures)


def version_changes(moved: Sequence[VersionChange], form: str, new: str = "to") -> None:
    """`new` is the heading of the new versions."""
    rows = [
        (change.module, change.old or "-", change.new or "-", change.via, "yes" if change.linked else "no")
        for change in moved
    ]
    table(("module", "from", new, "pulled by", "linked"), rows, form)


def other_changes(changes: Sequence[Change], form: str) -> None:
    rows = [(change.cause, change.name, change.old or "-", change.new or "-") for change in changes]
    table(("cause", "what", "from", "to"), rows, form)


def differences(result: api.results.Differences, form: str) -> None:
    version_changes(result.version_changes, form)
    other_changes(result.other_changes, form)


def differences_for_json(result: api.results.Differences) -> dict[str, object]:
    return {"moves": result.version_changes, "changes": result.other_changes}
