"""The project's Go module, brought in line with its recipe and vendored, in a stub."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.building import assembly, golist
from pipeline.core import files, ownership
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import read_text
from pipeline.go import gosum, modfile, modpath, modulestxt, workfile
from pipeline.go.command import Go
from pipeline.kubernetes import scheduler
from pipeline.project import patches, workspace
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.patches import Patched
from pipeline.project.source import Source
from pipeline.stages.lock import alignment, linking, selection
from pipeline.stages.lock.pins import Pins


class Settled(NamedTuple):
    stub: Path
    go_mod: str
    generated: dict[str, bytes]
    source: Source  # with its tests
    imports: list[str]  # without them
    patched: Patched
    findings: list[Finding]
    requirers: alignment.Requirers
    from_patches: frozenset[str] = frozenset()
    unavailable: frozenset[str] = frozenset()


class _Lessons(NamedTuple):
    """What earlier rounds have shown. Each set only grows, so the rounds end."""

    patch_imports: set[str]
    idle_pins: set[str]
    unavailable: set[str]  # imports that no module provides, and that no build needs
    published: set[str]  # packages that a patch adds a file to, but does not add


class Draft:
    """The module as the project has it now, and the recipe's pins."""

    def __init__(self, project: Project, previous: Lock | None, go: Go, pins: Pins) -> None:
        self.project = project
        self.recipe = project.recipe
        self.previous = previous
        self.go = go
        self.pins = pins
        go_mod, go_sum = project.source / "go.mod", project.source / "go.sum"
        self.text = modfile.read_text(go_mod).replace("\r\n", "\n") if go_mod.exists() else ""
        self.sums = read_text(go_sum) if go_sum.exists() else ""
        gosum.parse(self.sums, str(go_sum))
        pins.read(self.recipe, modfile.parse(self.text, str(go_mod)))
        self.text = self.text or selection.new_go_mod(self.recipe.go, pins.release)
        self.module = modfile.parse(self.text)
        if not self.module.module:
            raise InputError(f"{go_mod} has no module line", hint="add one, such as `module example.com/scheduler`")
        self.programs = self.recipe.programs(self.module.module)

    def judge_workspace(self, environ: Mapping[str, str]) -> Iterator[Finding]:
        if not workfile.find(self.project.source, environ):
            return
        source = Source(self.project.source, self.module, self._generated(set()))
        imports = set(source.add(program.package for program in self.programs).add_tests(self.recipe.tests).imports)
        yield from workspace.judge(self.project, self.module, imports, environ, self.go)

    def settle(self, scratch: Path) -> Settled:
        """Selects and vendors, and goes round again for as long as a round shows something new."""
        stub = assembly.make_stub(scratch, self.project, self.text, self.sums.encode())
        lessons = _Lessons(set(), set(), set(), set())
        while True:
            known = sum(map(len, lessons))
            settled = self._round(stub, lessons)
            if settled and sum(map(len, lessons)) == known:
                return settled

    def _round(self, stub: Path, lessons: _Lessons) -> Settled | None:
        """Adds to `lessons`. Returns None if one of them made it stop early."""
        maybe_added = patches.packages_written_to(self.project) - lessons.published
        generated = self._generated(lessons.patch_imports - maybe_added)
        source = Source(self.project.source, self.module, generated)
        source.add(program.package for program in self.programs)
        own = golist.OwnModule(self.go, self.project.source, self.module, generated)
        golist.require_no_cgo(own, source, linking.targets(self.recipe, self.programs))
        imports = source.add(lessons.patch_imports).imports.keys() - lessons.unavailable
        source.add_tests(self.recipe.tests)
        if source.bad_imports:
            golist.refuse_bad_imports(source, self._needed(own))
        everything = {*source.imports, *self._imports_of_whole_module(generated)} - lessons.unavailable
        added = everything & maybe_added

        files.remove(stub / "vendor")
        (stub / "go.sum").write_text(self.sums)
        start = selection.starting_point(self.text, self.pins, self.previous, everything)
        try:
            go_mod = selection.select(self.go, stub, start, self.pins, everything - added, lessons.idle_pins)
        except InputError as error:
            lessons.unavailable.update(self._dispensable(error, everything - lessons.patch_imports, own))
            return None
        if published := self._published(added, stub):
            lessons.published.update(published)
            return None
        requirers = self.go.requirers(stub)
        findings = list(alignment.of_selection(self.recipe, modfile.parse(go_mod), self.pins, requirers))
        alignment.stop_on_errors(findings, "take a version of that module that suits this release, or move the pin")

        vendored = source.imports.keys() - lessons.unavailable
        patched = assembly.vendor_into(stub, self.go, self.project, vendored, added=added & vendored)
        lessons.patch_imports.update(patched.missing_imports)
        lessons.idle_pins.update(self._idle_pins(stub / "vendor", everything))
        findings += map(_unavailable, sorted(lessons.unavailable))
        special = frozenset(added & vendored), frozenset(lessons.unavailable & source.imports.keys())
        return Settled(stub, go_mod, generated, source, sorted(imports), patched, findings, requirers, *special)

    def _imports_of_whole_module(self, generated: dict[str, bytes]) -> set[str]:
        """go.mod serves all of it and its tools, as `go mod tidy` sees it; only what is built or tested is vendored."""
        # What we generated last time has no say in what is imported now.
        ours = (scheduler.MAIN_GO, scheduler.IMPORTS_GO)
        emptied = {name: b"" for name in ours if scheduler.is_generated(self.project.source / name)}
        whole = Source(self.project.source, self.module, emptied | generated, is_built=False).add_tests(["./..."])
        return set(whole.add(self.module.tools, "go.mod").imports)

    def _needed(self, own: golist.OwnModule) -> set[str]:
        """The packages that the recipe's programs and tests import on its platforms, according to Go."""
        return own.imports(linking.targets(self.recipe, self.programs, with_tests=True))

    def _dispensable(self, error: InputError, imports: set[str], own: golist.OwnModule) -> set[str]:
        """The imports that Go could not find, if no build needs them. Otherwise the error stands."""
        lacking = r"(?m)(?:^\s*|imports\s+|providing package |contain package )([\w.~+/-]+)(?=:|$)"
        named = set(re.findall(lacking, error.detail)) if "provides the package" in error.reason else set()
        of_our_own = {path for path in named - imports if modpath.is_within(path, self.module.module)}
        if of_our_own - {self.module.module}:
            raise linking.imported_back(max(of_our_own), error.detail)
        dispensable = named & imports - self._needed(own) if named and own.folder.is_dir() else set()
        if not dispensable:
            raise error
        return dispensable

    def _published(self, packages: set[str], stub: Path) -> set[str]:
        """Those that no patch needs to add. One whose module is not required yet is left to Go to look for."""
        required = modfile.read(stub / "go.mod").required()
        folder_of = assembly.module_folders(stub, self.go)
        found = set()
        for package in packages:
            module = modpath.owner(package, required)
            if not module or any((folder_of(module) / f".{package.removeprefix(module)}").glob("*.go")):
                found.add(package)
        return found

    def _idle_pins(self, vendor: Path, imports: set[str]) -> set[str]:
        """The modules under [require] that provide no package, and that the user's go.mod does not ask for."""
        vendored = modulestxt.packages((vendor / "modules.txt").read_text())
        imported = {modpath.owner(package, vendored) for package in imports}
        without_packages = {path for path in self.recipe.require if not vendored.get(path)}
        return without_packages - imported - self.module.required().keys()

    def _generated(self, patch_imports: set[str]) -> dict[str, bytes]:
        texts = {}
        if self.recipe.generates_main:
            texts[scheduler.MAIN_GO] = scheduler.main_go(self.recipe.plugin)
        packages = {program.package for program in self.programs}
        foreign = {package for package in packages if not modpath.is_within(package, self.module.module)}
        if foreign or patch_imports:
            texts[scheduler.IMPORTS_GO] = scheduler.imports_go(sorted(foreign | patch_imports))
        for name in texts:
            path = self.project.source / name
            ownership.refuse(ownership.blocking_file(self.project.source, name), "name another `source` in the recipe")
            if path.exists() and not scheduler.is_generated(path):
                hint = 'move it, or name its package as a [[program]] with kind = "scheduler"'
                raise InputError(f"{path} was not generated by schedforge, and is in the way", hint=hint)
        return {name: text.encode() for name, text in texts.items()}


def _unavailable(package: str) -> Finding:
    return Finding("unavailable", "note", f"no module provides {package}; no file that is built or tested imports it")
