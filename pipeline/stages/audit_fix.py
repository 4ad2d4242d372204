"""`audit --fix`: a go.mod that needs no `replace`, proved by `go` to link what it did before."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError
from pipeline.core.report import Finding
from pipeline.go import modedit, modfile, toolchain, versions
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile, Replacement
from pipeline.go.query import Resolver

_LINKED = "{{with .Module}}{{if not .Main}}{{.Path}} {{with or .Replace .}}{{.Path}} {{.Version}}{{end}}{{end}}{{end}}"


class Fix(NamedTuple):
    findings: list[Finding]  # what stays and why; an error means that nothing was changed
    removed: int
    diff: str


class _Trial(NamedTuple):
    """Runs `go` in the module, on a copy of its go.mod and go.sum."""

    go: Go
    folder: Path
    copy: Path

    def linked(self, text: str) -> dict[str, str]:
        """Where the code of each module that the packages and their tests import comes from."""
        self.copy.write_bytes(modfile.encode(text))
        found: dict[str, str] = {}
        for system in dict.fromkeys(("linux", machine.host().partition("-")[0])):
            arguments = (f"-modfile={self.copy}", "-mod=mod", "-deps", "-test", f"-f={_LINKED}", "./...")
            rows = self.go.run(self.folder, "list", *arguments, env={"GOOS": system, "CGO_ENABLED": "1"})
            found |= {row.split(" ", 1)[0]: row.split(" ", 1)[1].strip() for row in rows.splitlines() if row}
        return found

    def requirers(self) -> dict[str, list[tuple[str, str]]]:
        return self.go.requirers(self.folder, f"-modfile={self.copy}")


def fix(path: Path, siblings: Mapping[str, str], context: Context, *, write: bool) -> Fix:
    """`siblings` gives the branch or commit for each module that a folder replaces; the key "" is for all."""
    text = modfile.read_text(path)
    module = modfile.parse(text, str(path))
    if not module.replaces:
        return Fix([], 0, "")
    if not (go := toolchain.any_installed(context)):
        raise MachineError("`audit --fix` proves its work with Go, and none is installed", hint="install Go")
    if unknown := siblings.keys() - {"", *(entry.old for entry in module.replaces if entry.is_local)}:
        raise InputError(f"no folder replaces {min(unknown)}", hint="check the module named by --sibling")
    sums = path.with_suffix(".sum")
    with context.cache.scratch() as scratch:
        (scratch / "go.sum").write_bytes(sums.read_bytes() if sums.exists() else b"")
        trial = _Trial(go, path.parent, scratch / "go.mod")
        before = trial.linked(text)
        requirers = trial.requirers()
        wanted, findings = _decide(module, before, requirers, siblings, context, go)
        if not wanted:
            return Fix(findings, 0, "")
        new_text = _rewrite(text, module, wanted, requirers)
        after = trial.linked(new_text)
        expected = before | {e.old: f"{e.old} {v}" for e, v in wanted.items() if e.is_local and e.old in before}
        if moved := _moves(expected, after):
            return Fix(findings + moved, 0, "")
        new_text = _take_in(new_text, modfile.read(trial.copy))
        if write:
            files.write_together({sums: (scratch / "go.sum").read_bytes(), path: modfile.encode(new_text)})
            if (path.parent / "vendor/modules.txt").exists():
                context.events.warn("vendor/ is now out of date; run `go mod vendor`")
    lines = difflib.unified_diff(text.splitlines(True), new_text.splitlines(True), f"a/{path.name}", f"b/{path.name}")
    return Fix(findings, len(wanted), "".join(lines))


def _decide(
    module: ModFile,
    linked: Mapping[str, str],
    requirers: Mapping[str, list[tuple[str, str]]],
    siblings: Mapping[str, str],
    context: Context,
    go: Go,
) -> tuple[dict[Replacement, str], list[Finding]]:
    """The `replace` lines that can go, each with the version to require instead, and why the others stay."""
    wanted, findings = {}, []
    required = module.required()
    for entry in module.replaces:
        asked = [(who, v) for who, v in requirers.get(entry.old, ()) if not versions.is_placeholder(v)]
        who, highest = max(asked, key=lambda edge: versions.order(edge[1]), default=("", ""))
        query = siblings.get(entry.old) or siblings.get("")
        is_idle = entry.old not in required and entry.old not in linked
        if entry.is_local and is_idle:
            wanted[entry] = ""
        elif entry.is_local and query:
            wanted[entry] = Resolver(context, go).resolve(entry.old, query).version
        elif entry.is_local:
            message = f"{entry.old} stays replaced by {entry.new}; name its branch or commit with --sibling"
            findings.append(Finding("replace-local", "warning", message, entry.old, entry.line))
        elif not entry.is_pin:
            message = f"{entry.old} stays replaced by the fork {entry.target}"
            findings.append(Finding("replace-fork", "warning", message, entry.old, entry.line))
        elif is_idle or (entry.old in required and module.replacement(entry.old, required[entry.old]) != entry):
            wanted[entry] = ""
        elif versions.order(highest) > versions.order(entry.new_version):
            message = f"{entry.old} stays pinned: {entry.new_version} is below the {highest} that {who} requires"
            findings.append(Finding("replace-pin", "warning", message, entry.old, entry.line))
        else:
            wanted[entry] = entry.new_version
    return wanted, findings


def _rewrite(
    text: str,
    module: ModFile,
    wanted: Mapping[Replacement, str],
    requirers: Mapping[str, list[tuple[str, str]]],
) -> str:
    requirements = {entry.old: version for entry, version in wanted.items() if version}
    freed = {entry.old for entry in wanted} - {entry.old for entry in module.replaces if entry not in wanted}
    # Dependencies still ask for the placeholders. Excluded, those requests count for nothing.
    placeholders = {(path, v) for path in freed for _, v in requirers.get(path, ()) if versions.is_placeholder(v)}
    text = modedit.drop_lines(text, {entry.line for entry in wanted}, keep_comments=True)
    return modedit.add_excludes(modedit.set_requirements(text, requirements, indirect=requirements), placeholders)


def _moves(expected: Mapping[str, str], found: Mapping[str, str]) -> list[Finding]:
    return [
        Finding(
            "would-move",
            "error",
            f"{expected.get(path, f'(no {path})')} would become {found.get(path, 'unused')}",
            path,
        )
        for path in sorted(expected.keys() | found.keys())
        if expected.get(path) != found.get(path)
    ]


def _take_in(text: str, settled: ModFile) -> str:
    """Takes over what `go` had to change, without its sorting and reformatting."""
    required = settled.required()
    text = modedit.drop_requirements(text, modfile.parse(text).required().keys() - required.keys())
    text = modedit.set_requirements(
        text, required, indirect=[entry.path for entry in settled.requires if entry.indirect]
    )
    return text if modfile.parse(text).go == settled.go else modedit.set_go(text, settled.go)
