"""Which advisories apply to which code. These are functions of values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from pipeline.go.buildinfo import BuildInfo
from pipeline.go.modpath import STDLIB
from pipeline.project.lock import Lock, Module
from pipeline.project.recipe import Recipe
from pipeline.vulnerabilities import osv
from pipeline.vulnerabilities.osv import Advisory
from pipeline.vulnerabilities.vulnerability import Level, Status, Vulnerability


class Subject(NamedTuple):
    """Code that an advisory can be about."""

    version: str  # empty for the project's own module, which has none
    linked: bool
    locked_as: str  # the path that it is imported by; for a fork, that of the module that it replaces
    is_guess: bool = False  # the code is a fork's or a folder's, and this is only the version that go.mod names

    @property
    def level(self) -> Level:
        return "linked" if self.linked else "required only"


Subjects = Mapping[str, Sequence[Subject]]
"""By the name that advisories use. A `replace` can link a second version of a module, so each name has a list."""


def subjects_in(programs: Iterable[BuildInfo], required: Mapping[str, Module]) -> dict[str, list[Subject]]:
    """All that these programs link, and the `required` modules that none of them does."""
    found: list[tuple[str, Subject]] = []
    for program in programs:
        found.append((STDLIB, Subject(osv.stdlib_version(program.go), True, STDLIB)))
        if program.main_module:
            found.append((program.main_module, Subject("", True, program.main_module, is_guess=True)))
        for path, module in program.modules.items():
            found += _subjects_of(path, Module(module.version, replace=module.replace), linked=True)
    linked_paths = {subject.locked_as for _, subject in found}
    for path in required.keys() - linked_paths:
        found += _subjects_of(path, required[path], linked=False)
    subjects: dict[str, list[Subject]] = {}
    for name, subject in sorted(set(found)):
        subjects.setdefault(name, []).append(subject)
    return subjects


def _subjects_of(path: str, module: Module, *, linked: bool) -> Iterator[tuple[str, Subject]]:
    """A fork has advisories of its own, and probably those of the module that it replaces."""
    origin, version = module.origin(path)
    if version:
        yield origin, Subject(version, linked, path)
    if module.is_substituted(path):
        yield path, Subject(module.version, linked, path, is_guess=True)


def matches(
    advisory: Advisory, subjects: Subjects, platforms: Sequence[str]
) -> Iterator[tuple[Subject, Vulnerability]]:
    """Each subject that the advisory covers. One about other platforms is named too, as govulncheck does."""
    if advisory.withdrawn:
        return
    for module in sorted(advisory.modules & subjects.keys()):
        for subject in subjects[module]:
            if subject.version and not advisory.fixes(module, subject.version):
                continue
            if not any(advisory.concerns(module, platform) for platform in platforms):
                yield subject, _entry(advisory, module, subject, "not affected", "it is about other platforms")
            elif not subject.version:
                note = "it is about the project's own module, whose version is not known"
                yield subject, _entry(advisory, module, subject, "possibly affected", note)
            else:
                fixed = advisory.lowest_fix(module, subject.version)
                yield subject, msgspec.structs.replace(_entry(advisory, module, subject, "open"), fixed=fixed)


def why_not(advisory: Advisory, subjects: Subjects) -> Vulnerability:
    """The answer to a ticket that matched nothing."""
    module = min(advisory.modules & subjects.keys() or advisory.modules, default="")
    # One subject of unknown version is enough to leave the question open.
    subject = max(subjects.get(module, ()), key=lambda subject: subject.is_guess, default=None)
    if advisory.withdrawn:
        return _entry(advisory, module, subject, "withdrawn", f"on {advisory.withdrawn:%Y-%m-%d}")
    if subject and subject.is_guess:
        return _entry(advisory, module, subject, "not checked", "a fork or a folder replaces it, of unknown version")
    if subject:
        return _entry(advisory, module, subject, "not affected", "this version is outside its ranges")
    if module == osv.TOOLCHAIN:
        return _entry(advisory, module, subject, "not affected", "it is about the Go tools, which are not linked")
    return _entry(advisory, module, subject, "not affected", "the lock has no version of it")


def _entry(advisory: Advisory, module: str, subject: Subject | None, status: Status, note: str = "") -> Vulnerability:
    return Vulnerability(
        id=advisory.id,
        aliases=advisory.aliases,
        summary=advisory.summary,
        module=module,
        version=subject.version if subject else "",
        fixed=None,
        level=subject.level if subject else "required only",
        reachability_checked=False,
        status=status,
        note=note,
    )


def excuse(
    found: Vulnerability, subject: Subject, advisory: Advisory, recipe: Recipe, lock: Lock, today: date
) -> Vulnerability:
    """As patched or accepted, where the recipe says so."""
    if not found.is_open:
        return found
    changing_it = {patch.file for patch in lock.patches_of(subject.locked_as)}
    for patch in recipe.patch:
        if patch.file in changing_it and advisory.names & {name.upper() for name in patch.fixes}:
            return msgspec.structs.replace(found, status="patched", note=f"by {patch.file}")
    acceptances = [entry for entry in recipe.accept if entry.id.upper() in advisory.names]
    if not acceptances:
        return found
    latest = max(acceptances, key=lambda entry: entry.until)
    status = "accepted" if today <= latest.until else "acceptance expired"
    return msgspec.structs.replace(found, status=status, note=f"until {latest.until}: {latest.reason}")
