"""Edits to go.mod that leave every other line, comment and line end as it was."""

import re
from collections.abc import Collection, Iterable, Mapping

from pipeline.go import modfile
from pipeline.go.modsyntax import statements


def set_requirements(text: str, wanted: Mapping[str, str], *, indirect: Collection[str] = ()) -> str:
    """Changes versions in place, and adds the requirements that are missing."""
    lines = text.split("\n")
    present = modfile.parse(text).requires
    for entry in present:
        if wanted.get(entry.path, entry.version) != entry.version:
            code, slashes, comment = lines[entry.line - 1].partition("//")
            lines[entry.line - 1] = re.sub(r"\S+(?=\s*$)", wanted[entry.path], code, count=1) + slashes + comment
    missing = sorted(wanted.keys() - {entry.path for entry in present})
    additions = []
    for path in missing:
        comment = " // indirect" if path in indirect else ""
        additions.append(f"{path} {wanted[path]}{comment}")
    return _add("\n".join(lines), "require", additions)


def add_excludes(text: str, modules: Iterable[tuple[str, str]]) -> str:
    missing = set(modules) - {(entry.path, entry.version) for entry in modfile.parse(text).excludes}
    return _add(text, "exclude", [f"{path} {version}" for path, version in sorted(missing)])


def drop_requirements(text: str, paths: Collection[str]) -> str:
    return drop_lines(text, {entry.line for entry in modfile.parse(text).requires if entry.path in paths})


def set_go(text: str, version: str) -> str:
    line = modfile.parse(text).go_line
    if line is None:
        return _append(text, [f"go {version}"])
    lines = text.split("\n")
    lines[line - 1] = re.sub(r"(?<=go)(\s+)[^\s/]+", rf"\g<1>{version}", lines[line - 1], count=1)
    return "\n".join(lines)


def set_godebug(text: str, settings: Mapping[str, str]) -> str:
    lines = text.split("\n")
    missing = dict(settings)
    for statement in statements(text, "go.mod"):
        if statement.verb != "godebug" or not statement.words:
            continue
        setting = statement.words[0]
        key = setting.partition("=")[0]
        if key in settings:
            lines[statement.line - 1] = lines[statement.line - 1].replace(setting, f"{key}={settings[key]}")
            missing.pop(key, None)
    return _append("\n".join(lines), [f"godebug {key}={value}" for key, value in missing.items()])


def drop_lines(text: str, numbers: Collection[int], *, keep_comments: bool = False) -> str:
    """Removes statements, and the brackets of a block that this empties."""
    lines = text.split("\n")
    every = list(statements(text, "go.mod"))
    dropped = {statement.line: statement.comment for statement in every if statement.line in numbers}
    touched = {statement.block for statement in every if statement.block and statement.line in numbers}
    in_use = {statement.block for statement in every if statement.words and statement.line not in numbers}
    for block in touched - in_use:
        for number in (block, _closing_line(lines, block)):
            dropped[number] = lines[number - 1].partition("//")[2] or None
    carriage = _carriage_return(text)
    kept: list[str] = []
    after_gap = False
    for number, line in enumerate(lines, 1):
        if number not in dropped:
            is_second_blank = not line.strip() and kept and not kept[-1].strip()
            if not (after_gap and is_second_blank):
                kept.append(line)
        elif keep_comments and (comment := dropped[number]):
            indent = line.removesuffix(line.lstrip())
            kept.append(f"{indent}//{comment.rstrip()}{carriage}")
        after_gap = number in dropped
    return "\n".join(kept).rstrip("\r\n") + f"{carriage}\n"


def _closing_line(lines: list[str], opening: int) -> int:
    return next(number for number in range(opening + 1, len(lines) + 1) if lines[number - 1].lstrip().startswith(")"))


def _add(text: str, verb: str, entries: list[str]) -> str:
    """Adds to the last block of this verb, or to a new one."""
    if not entries:
        return text
    indented = [f"\t{entry}" for entry in entries]
    of_verb = (statement for statement in statements(text, "go.mod") if statement.verb == verb)
    blocks = [statement.block for statement in of_verb if statement.block and statement.words]
    if not blocks:
        return _append(text, [f"{verb} (", *indented, ")"])
    lines = text.split("\n")
    end = _closing_line(lines, blocks[-1]) - 1
    lines[end:end] = [line + _carriage_return(text) for line in indented]
    return "\n".join(lines)


def _append(text: str, lines: list[str]) -> str:
    if not lines:
        return text
    newline = f"{_carriage_return(text)}\n"
    return newline.join([text.rstrip("\r\n"), "", *lines, ""])


def _carriage_return(text: str) -> str:
    """What stands before each LF in this file."""
    return "\r" if "\r\n" in text else ""
