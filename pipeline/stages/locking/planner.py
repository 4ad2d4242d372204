"""Working out a new lock in a scratch folder. Nothing of the project is written here."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files
from pipeline.core.digests import Listing, digest_of, hash_tree, tree_digest
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import listed, read_text
from pipeline.go import gosum, modfile, modpath, modulestxt
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import scheduler
from pipeline.project import freshness, layout, patches, recipe
from pipeline.project import lock as lockfile
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.patches import Patched
from pipeline.project.source import Source, folder_h1
from pipeline.stages import assembly, moves
from pipeline.stages.locking import alignment, linking, selection
from pipeline.stages.locking.pins import Pins
from pipeline.stages.moves import Comparison


class Plan(NamedTuple):
    """A new lock, worked out aside."""

    previous: Lock | None
    lock: Lock
    moved: Comparison  # since the previous lock; for a first one, from what Kubernetes itself requires
    findings: list[Finding]
    contents: dict[Path, bytes]  # in the order of writing
    vendor: Path
    listing: Listing


class _Selection(NamedTuple):
    go_mod: str
    generated: dict[str, bytes]
    source: Source  # with its tests
    imports: list[str]  # without them
    patched: Patched
    findings: list[Finding]
    requirers: alignment.Requirers


class Planner:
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

    def plan(self, scratch: Path, go_section: lockfile.Go) -> Plan:
        release = self.pins.release
        findings = list(alignment.against_release(self.recipe, self.module, self.pins, release)) if release else []
        alignment.insist(findings, "change those pins, or keep the Kubernetes release that they suit")
        flags = scheduler.flags(self._fips())
        stub = assembly.make_stub(scratch, self.project, self.text, self.sums.encode())
        chosen = self._select(stub)
        module, go_sum = modfile.parse(chosen.go_mod), (stub / "go.sum").read_bytes()
        with ThreadPoolExecutor(1) as pool:
            hashing = pool.submit(hash_tree, stub / "vendor")
            assembly.synchronise(stub, {name: chosen.source.content(name) for name in chosen.source.files}, {})
            linked = linking.survey(self.go, stub, self.programs, self.recipe.platforms, flags)
        listing, sums = hashing.result(), gosum.parse(go_sum.decode())
        modules = self._modules(module, sums, linked.modules, chosen.requirers)
        retagged = list(alignment.moved_tags(self.previous.module if self.previous else {}, modules))
        alignment.insist(retagged, "a tag was moved or a proxy is lying; find out which before you trust this module")
        generated = {name: freshness.generated_digest(text.decode()) for name, text in chosen.generated.items()}
        lock = Lock(
            version=lockfile.FORMAT,
            digests=lockfile.Digests(
                self.recipe.digest(), module.digest(), digest_of(sums), tree_digest(listing), generated
            ),
            go=go_section,
            flags=flags,
            kubernetes=self._kubernetes(modules),
            source=lockfile.Source(
                module.module,
                tuple(chosen.imports),
                tuple(sorted(self.recipe.platforms)),
                tuple(sorted(chosen.source.imports.keys() - set(chosen.imports))),
                self.recipe.suffix,
            ),
            program=dict(sorted(linked.programs.items())),
            query=dict(sorted(self.pins.queries.items())),
            patch=tuple(self._patches(chosen.patched, modules)),
            module=modules,
        )
        findings += chosen.findings + selection.overruled(
            self.module.required(), module.required(), self.pins, self.previous
        )
        findings += (
            Finding("skipped-hunks", "note", f"{patch.file}: not vendored, so skipped: {listed(patch.skipped, 20)}")
            for patch in chosen.patched.patches
            if patch.skipped
        )
        own = {"go.sum": go_sum, "go.mod": modfile.encode(chosen.go_mod), **chosen.generated}
        contents = {self.project.source / name: content for name, content in own.items()}
        contents[self.project.root / layout.LOCK] = lockfile.dump(lock)
        upstream = release.go_mod.required() if release else {}
        moved = moves.compare(self.previous, lock) if self.previous else moves.beyond(upstream, lock)
        return Plan(self.previous, lock, moved, findings, contents, stub / "vendor", listing)

    def _select(self, stub: Path) -> _Selection:
        """Selects and vendors. It goes round again if a patch brings new imports, or a pin proves to be unused."""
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
                return _Selection(go_mod, generated, source, imports, patched, findings, requirers)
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

    def _fips(self) -> str:
        """Aliases such as `certified` are files of the toolchain; the name behind them is what build info shows."""
        if not (name := self.recipe.fips):
            return "off"
        modules = self.go.root / "lib/fips140"
        if (alias := modules / f"{name}.txt").exists():
            name = alias.read_text().strip()
        if not (modules / f"{name}.zip").exists():
            known = sorted({path.stem for path in modules.glob("*") if path.suffix in (".txt", ".zip")})
            raise InputError(f"Go {self.recipe.go} has no FIPS 140 module {name}", hint=f"it has {listed(known)}")
        return name

    def _kubernetes(self, modules: dict[str, lockfile.Module]) -> lockfile.Kubernetes | None:
        if not (release := self.pins.release):
            return None
        # Not every proxy gives the commit, and a binary must not change with the proxy.
        known = self.previous.kubernetes if self.previous else None
        kept = known.stamp.variables if known and known.version == release.version else {}
        commit = kept.get("gitCommit", release.download.commit)
        time = kept.get("buildDate", release.download.time)
        ours = modules.keys() & {recipe.KUBERNETES, *release.staging}
        is_modified = bool(self.recipe.patch) or any(modules[path].is_substituted(path) for path in ours)
        stamp = scheduler.stamp(release.version, commit, time, modified=is_modified)
        return lockfile.Kubernetes(release.version, release.staging, stamp)

    def _modules(
        self, module: ModFile, sums: gosum.Sums, linked: set[str], requirers: alignment.Requirers
    ) -> dict[str, lockfile.Module]:
        selected = module.required()
        minors = alignment.other_minors(selected, self.pins.release, requirers) if self.pins.release else {}
        modules = {}
        for path, version in sorted(selected.items()):
            replacement = module.replacement(path, version)
            target = replacement.target if replacement else ""
            is_local = replacement and replacement.is_local
            h1 = folder_h1(self.project.source / target) if is_local else sums.get(target or f"{path} {version}", "")
            via = alignment.via(path, selected, self.pins, requirers)
            modules[path] = lockfile.Module(version, h1, path in linked, via, target, minors.get(path, ""))
        return modules

    def _patches(self, patched: Patched, modules: Collection[str]) -> Iterator[lockfile.Patch]:
        for patch, applied in zip(self.recipe.patch, patched.patches, strict=True):
            if not applied.changed:
                raise InputError(
                    f"{patch.file} changes nothing that is built: {listed(applied.skipped, 3)}",
                    hint="check its `module`, or remove its [[patch]] from the recipe",
                )
            changes = sorted({modpath.owner(path, modules) or "" for path in applied.changed})
            yield lockfile.Patch(
                patch.file, patch.module, patches.digest(self.project.file(patch.file)), tuple(changes)
            )
