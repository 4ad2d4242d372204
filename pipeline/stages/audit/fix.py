"""`audit --fix`: a go.mod that needs no `replace`, proved by `go` to link what it did before."""

import difflib
from collections.abc import Iterator, Mapping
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

_Requirers = Mapping[str, list[tuple[str, str]]]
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
        arguments = (f"-modfile={self.copy}", "-mod=mod", "-deps", "-test", f"-f={_LINKED}", "./...")
        this_system = machine.host().partition("-")[0]
        found: dict[str, str] = {}
        for system in dict.fromkeys(("linux", this_system)):
            rows = self.go.run(self.folder, "list", *arguments, env={"GOOS": system, "CGO_ENABLED": "1"})
            for row in filter(None, rows.splitlines()):
                path, _, origin = row.partition(" ")
                found[path] = origin.strip()
        return found

    def requirers(self) -> _Requirers:
        return self.go.requirers(self.folder, f"-modfile={self.copy}")


def fix(path: Path, siblings: Mapping[str, str], context: Context, *, write: bool) -> Fix:
    """`siblings` gives the branch or commit for each module that a folder replaces; the key "" is for all."""
    text = modfile.read_text(path)
    module = modfile.parse(text, str(path))
    if not module.replaces:
        return Fix([], 0, "")
    go = toolchain.any_installed(context)
    if not go:
        raise MachineError("`audit --fix` proves its work with Go, and none is installed", hint="install Go")
    replaced_by_folders = {entry.old for entry in module.replaces if entry.is_local}
    unknown = siblings.keys() - replaced_by_folders - {""}
    if unknown:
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
        objections = list(_would_move(_expected_origins(before, wanted), after))
        if objections:
            return Fix(findings + objections, 0, "")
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
    requirers: _Requirers,
    siblings: Mapping[str, str],
    context: Context,
    go: Go,
) -> tuple[dict[Replacement, str], list[Finding]]:
    """The `replace` lines that can go, each with the version to require instead, and why the others stay."""
    wanted, findings = {}, []
    required = module.required()
    for entry in module.replaces:
        who, highest = _highest_request(entry.old, requirers)
        query = siblings.get(entry.old) or siblings.get("")
        is_idle = entry.old not in required and entry.old not in linked
        is_overridden = entry.old in required and module.replacement(entry.old, required[entry.old]) != entry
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
        elif is_idle or is_overridden:
            wanted[entry] = ""
        elif versions.is_newer(highest, entry.new_version):
            message = f"{entry.old} stays pinned: {entry.new_version} is below the {highest} that {who} requires"
            findings.append(Finding("replace-pin", "warning", message, entry.old, entry.line))
        else:
            wanted[entry] = entry.new_version
    return wanted, findings


def _highest_request(path: str, requirers: _Requirers) -> tuple[str, str]:
    """The dependency that asks for the highest real version of a module, and that version."""
    requests = [(who, version) for who, version in requirers.get(path, ()) if not versions.is_placeholder(version)]
    return max(requests, key=lambda request: versions.order(request[1]), default=("", ""))


def _rewrite(text: str, module: ModFile, wanted: Mapping[Replacement, str], requirers: _Requirers) -> str:
    requirements = {entry.old: version for entry, version in wanted.items() if version}
    still_replaced = {entry.old for entry in module.replaces if entry not in wanted}
    freed = {entry.old for entry in wanted} - still_replaced
    # Dependencies still ask for the placeholders. Excluded, those requests count for nothing.
    requests = {(path, version) for path in freed for _, version in requirers.get(path, ())}
    placeholders = {(path, version) for path, version in requests if versions.is_placeholder(version)}
    text = modedit.drop_lines(text, {entry.line for entry in wanted}, keep_comments=True)
    text = modedit.set_requirements(text, requirements, indirect=requirements)
    return modedit.add_excludes(text, placeholders)


def _expected_origins(before: Mapping[str, str], wanted: Mapping[Replacement, str]) -> dict[str, str]:
    """The same as before, except that a folder becomes the version that was named for it."""
    expected = dict(before)
    for entry, version in wanted.items():
        if entry.is_local and entry.old in before:
            expected[entry.old] = f"{entry.old} {version}"
    return expected


def _would_move(expected: Mapping[str, str], found: Mapping[str, str]) -> Iterator[Finding]:
    for path in sorted(expected.keys() | found.keys()):
        old, new = expected.get(path, f"(no {path})"), found.get(path, "unused")
        if old != new:
            yield Finding("would-move", "error", f"{old} would become {new}", path)


def _take_in(text: str, settled: ModFile) -> str:
    """Takes over what `go` had to change, without its sorting and reformatting."""
    required = settled.required()
    indirect = [entry.path for entry in settled.requires if entry.indirect]
    text = modedit.drop_requirements(text, modfile.parse(text).required().keys() - required.keys())
    text = modedit.set_requirements(text, required, indirect=indirect)
    if modfile.parse(text).go != settled.go:
        text = modedit.set_go(text, settled.go)
    return text
