"""The project's Go module, brought in line with its recipe and vendored, in a stub."""

from pathlib import Path
from typing import NamedTuple

from pipeline.core import files
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import read_text
from pipeline.go import gosum, modfile, modpath, modulestxt
from pipeline.go.command import Go
from pipeline.kubernetes import scheduler
from pipeline.project import recipe
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.patches import Patched
from pipeline.project.source import Source
from pipeline.stages import assembly
from pipeline.stages.locking import alignment, linking, selection
from pipeline.stages.locking.pins import Pins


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
        main = recipe.Program(recipe.SCHEDULER, f"{self.module.module}/cmd/kube-scheduler", "scheduler")
        self.programs = [*([main] if self.recipe.generates_main else []), *self.recipe.program]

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
            source = Source(self.project.source, self.module, generated).add(p.package for p in self.programs)
            linking.refuse_cgo(source.cgo)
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
            alignment.insist(findings, "take a version of that module that suits this release, or move the pin")
            patched = assembly.vendor_into(stub, self.go, self.project, source.imports)
            vendored = modulestxt.packages((stub / "vendor/modules.txt").read_text())
            imported = {modpath.owner(package, vendored) for package in everything}
            idle = {path for path in self.recipe.require if not vendored.get(path)} - imported
            idle -= self.module.required().keys()
            if set(patched.missing_imports) <= patch_imports and idle <= unused:
                return Settled(stub, go_mod, generated, source, imports, patched, findings, requirers)
            patch_imports |= set(patched.missing_imports)
            unused |= idle

    def _generated(self, patch_imports: set[str]) -> dict[str, bytes]:
        texts = {scheduler.MAIN_GO: scheduler.main_go(self.recipe.plugin)} if self.recipe.generates_main else {}
        foreign = {p.package for p in self.programs if not modpath.is_within(p.package, self.module.module)}
        if foreign | patch_imports:
            texts[scheduler.IMPORTS_GO] = scheduler.imports_go(sorted(foreign | patch_imports))
        for name in texts:
            if (path := self.project.source / name).exists() and not scheduler.is_generated(path):
                hint = 'move it, or name its package as a [[program]] with kind = "scheduler"'
                raise InputError(f"{path} was not generated by schedforge, and is in the way", hint=hint)
        return {name: text.encode() for name, text in texts.items()}
