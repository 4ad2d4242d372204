"""`audit`: faults in anyone's go.mod."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core.context import Context
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.http import in_parallel
from pipeline.core.report import Finding
from pipeline.go import modfile, versions
from pipeline.go.modfile import ModFile, Replacement
from pipeline.go.query import Resolver
from pipeline.kubernetes import staging
from pipeline.project import layout
from pipeline.project.recipe import KUBERNETES

NEED_A_PROXY = ("retracted", "go-version", "bad-pseudo-version (against the commit)")

_MEANT_AS_PSEUDO = re.compile(r"[-.][0-9]{12,16}-[0-9a-fA-F]{7,40}(\+incompatible)?$")


class Audit(NamedTuple):
    findings: list[Finding]
    left_out: tuple[str, ...]


class _InEffect(NamedTuple):
    """A requirement after replacement, and the line that gives that version."""

    module: str
    origin: str
    version: str
    line: int


def go_mod_in(path: Path) -> Path:
    """The go.mod of a project or a module, or else `path` itself."""
    if layout.is_project(path):
        path = layout.Project.read(path).source
    return path / "go.mod" if path.is_dir() else path


def audit(path: Path, context: Context, *, offline: bool) -> Audit:
    module = modfile.read(path)
    if module == ModFile():
        raise InputError(f"{path} is empty", hint="name a go.mod")
    if offline:
        return Audit(_by_line(static_findings(module, staging.KNOWN)), NEED_A_PROXY)
    resolver = Resolver(context)
    findings = list(static_findings(module, _staging_modules(module, resolver)))
    askable = [entry for entry in _in_effect(module) if _can_exist(entry)]
    for found in in_parallel(lambda entry: list(_proxy_findings(entry, module, resolver)), askable):
        findings += found
    return Audit(_by_line(findings), ())


def _can_exist(entry: _InEffect) -> bool:
    return not versions.is_placeholder(entry.version) and not _malformed(entry)


def _by_line(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.line or 0)


def _staging_modules(module: ModFile, resolver: Resolver) -> frozenset[str]:
    """A release newer than our built-in list may have more."""
    for entry in _in_effect(module):
        if entry.origin == KUBERNETES:
            try:
                required = resolver.go_mod(KUBERNETES, entry.version).required()
            except InputError:
                break
            return staging.KNOWN | {path for path, version in required.items() if version == staging.PLACEHOLDER}
    return staging.KNOWN


def _in_effect(module: ModFile) -> Iterator[_InEffect]:
    lines = {(entry.path, entry.version): entry.line for entry in module.requires}
    for path, version in module.required().items():
        replacement = module.replacement(path, version)
        if not replacement:
            yield _InEffect(path, path, version, lines[path, version])
        elif not replacement.is_local:
            yield _InEffect(path, replacement.new, replacement.new_version, replacement.line)


def static_findings(module: ModFile, staging_modules: Collection[str]) -> Iterator[Finding]:
    """What the file alone shows."""
    yield from map(_replace_finding, module.replaces)
    for required in module.requires:
        if versions.is_placeholder(required.version):
            message = f"{required.path} is required at {required.version}, which does not exist"
            yield Finding("placeholder-version", "error", message, required.path, required.line)
    in_effect = {entry.module: entry for entry in _in_effect(module)}
    for effective in in_effect.values():
        if fault := _malformed(effective):
            yield _bad_pseudo(effective, fault)
    yield from _staging_skew(in_effect, staging_modules)


def _replace_finding(entry: Replacement) -> Finding:
    if entry.is_local:
        rule, target = "replace-local", f"the folder {entry.new}, which no one who imports this module has"
    elif entry.is_pin:
        rule, target = "replace-pin", f"itself at {entry.new_version}; `audit --fix` makes that a requirement"
    else:
        rule, target = "replace-fork", f"the fork {entry.target}"
    return Finding(rule, "warning", f"{entry.old} is replaced by {target}", entry.old, entry.line)


def _staging_skew(in_effect: Mapping[str, _InEffect], staging_modules: Collection[str]) -> Iterator[Finding]:
    """The staging modules that are not of Kubernetes' own minor; or without that, of the minor that most have."""
    # A fork's version says nothing about which Kubernetes it was cut from.
    unforked = {path: entry.version for path, entry in in_effect.items() if entry.origin == path}
    by_minor = staging.minors(unforked, staging_modules)
    if not by_minor:
        return
    major, expected = versions.line(unforked.get(KUBERNETES, ""))
    if major == 1:
        witness = f"{KUBERNETES} is at {unforked[KUBERNETES]}"
    else:
        expected = max(by_minor, key=lambda minor: (len(by_minor[minor]), minor))
        witness = f"{by_minor[expected][0]} is of Kubernetes 1.{expected}"
    for minor in by_minor.keys() - {expected}:
        for path in by_minor[minor]:
            message = f"{path} is at {unforked[path]}, and {witness}"
            yield Finding("staging-skew", "error", message, path, in_effect[path].line)


def _malformed(entry: _InEffect) -> str | None:
    if pseudo := versions.parse_pseudo(entry.version):
        return pseudo.fault
    return "it is not in any of the three forms" if _MEANT_AS_PSEUDO.search(entry.version) else None


def _bad_pseudo(entry: _InEffect, fault: str) -> Finding:
    message = f"{entry.origin} {entry.version} is not a true pseudo-version: {fault}"
    return Finding("bad-pseudo-version", "error", message, entry.module, entry.line)


def _proxy_findings(entry: _InEffect, module: ModFile, resolver: Resolver) -> Iterator[Finding]:
    name = f"{entry.origin} {entry.version}"
    try:
        resolver.tags(entry.origin)  # of a module that the proxy does not know, it can say nothing
        if versions.parse_pseudo(entry.version):
            try:
                resolver.resolve(entry.origin, entry.version)
            except (InputError, VerificationError) as error:
                yield _bad_pseudo(entry, error.reason)
                return
        needed = resolver.go_mod(entry.origin, entry.version).go
        # Before 1.21 the go line was advice.
        if versions.go_order(needed) > max(versions.go_order(module.go), versions.go_order("1.20")):
            message = f"{name} needs go {needed}, and this file says {module.go or 'nothing'}"
            yield Finding("go-version", "warning", message, entry.module, module.go_line or entry.line)
        if retraction := resolver.notices(entry.origin).retraction(entry.version):
            message = f"{name} is retracted: {retraction.rationale or 'no reason is given'}"
            yield Finding("retracted", "warning", message, entry.module, entry.line)
    except InputError as error:
        yield Finding("not-checked", "note", f"{name} was not checked: {error.reason}", entry.module, entry.line)
