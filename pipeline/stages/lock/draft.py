"""The project's Go module, brought in line with its recipe and vendored, in a stub."""

from pathlib import Path
from typing import NamedTuple

from pipeline.building import assembly
from pipeline.core import files, ownership
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import read_text
from pipeline.go import gosum, modfile, modpath, modulestxt
from pipeline.go.command import Go
from pipeline.kubernetes import scheduler
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.patches import Patched
from pipeline.project.source import Source, refuse_cgo
from pipeline.stages.lock import alignment, selection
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

    def settle(self, scratch: Path) -> Settled:
        """Selects and vendors. It goes round again if a patch brings new imports, or a pin proves to be unused."""
        stub = assembly.make_stub(scratch, self.project, self.text, self.sums.encode())
        patch_imports: set[str] = set()
        unused: set[str] = set()
        # What we generated last time has no say in what is imported now.
        ours = (scheduler.MAIN_GO, scheduler.IMPORTS_GO)
        emptied = {name: b"" for name in ours if scheduler.is_generated(self.project.source / name)}
        while True:
            generated = self._generated(patch_imports)
            source = Source(self.project.source, self.module, generated)
            source.add(program.package for program in self.programs)
            refuse_cgo(source.cgo)
            imports = sorted(source.add(patch_imports).imports)
            source.add_tests(self.recipe.tests)
            # go.mod serves the whole module, as `go mod tidy` sees it; only what is built or tested is vendored.
            whole = Source(self.project.source, self.module, emptied | generated).add_tests(["./..."])
            everything = {*source.imports, *whole.imports}

            files.remove(stub / "vendor")
            (stub / "go.sum").write_text(self.sums)
            start = selection.starting_point(self.text, self.pins, self.previous, everything)
            go_mod = selection.select(self.go, stub, start, self.pins, everything, unused)
            requirers = self.go.requirers(stub)
            findings = list(alignment.of_selection(self.recipe, modfile.parse(go_mod), self.pins, requirers))
            alignment.stop_on_errors(findings, "take a version of that module that suits this release, or move the pin")

            patched = assembly.vendor_into(stub, self.go, self.project, source.imports)
            idle = self._idle_pins(stub / "vendor", everything)
            if set(patched.missing_imports) <= patch_imports and idle <= unused:
                return Settled(stub, go_mod, generated, source, imports, patched, findings, requirers)
            patch_imports |= set(patched.missing_imports)
            unused |= idle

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
