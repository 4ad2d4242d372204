"""Working out a new lock in a scratch folder. Nothing of the project is written here."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipeline.building import assembly, golist
from pipeline.building.plan import Plan
from pipeline.core.digests import digest_of, hash_tree, tree_digest
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import counted, listed
from pipeline.go import gosum, modfile, modpath, modulestxt
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import scheduler
from pipeline.project import changes, freshness, patches, replacements
from pipeline.project import lock as lockfile
from pipeline.project.changes import Comparison
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.project.patches import Patched
from pipeline.project.recipe import KUBERNETES, Program, Recipe
from pipeline.stages.lock import alignment, linking, selection
from pipeline.stages.lock.draft import Draft, Settled
from pipeline.stages.lock.pins import Release


def plan(draft: Draft, go_section: lockfile.Go, scratch: Path) -> Plan:
    project, previous, pins = draft.project, draft.previous, draft.pins
    recipe, release = project.recipe, pins.release
    findings: list[Finding] = []
    if release:
        findings += alignment.against_release(recipe, draft.module, pins, release)
        alignment.stop_on_errors(findings, "change those pins, or keep the Kubernetes release that they suit")
    flags = scheduler.flags(_fips(recipe, draft.go.root))
    settled = draft.settle(scratch)
    stub, source = settled.stub, settled.source
    has_includes = assembly.vendor_includes(stub, draft.go)

    # Hashing the vendor tree and asking Go what is linked are both slow, and neither needs the other.
    with ThreadPoolExecutor(1) as pool:
        hashing = pool.submit(hash_tree, stub / "vendor")
        assembly.synchronise(stub, {name: source.content(name) for name in source.files}, {})
        linked = linking.survey(draft.go, stub, draft.programs, recipe, flags)
    listing = hashing.result()

    module = modfile.parse(settled.go_mod)
    go_sum = (stub / "go.sum").read_bytes()
    sums = gosum.parse(go_sum.decode())
    modules = _modules(draft, module, sums, linked.modules, settled)
    if previous:
        hint = "a tag was moved or a proxy is lying; find out which before you trust this module"
        alignment.stop_on_errors(list(alignment.moved_tags(previous.module, modules)), hint)

    lock = Lock(
        version=lockfile.FORMAT,
        digests=lockfile.Digests(
            recipe=recipe.digest(),
            go_mod=module.digest(),
            go_sum=digest_of(sums),
            vendor=tree_digest(listing),
            generated={name: freshness.generated_digest(text.decode()) for name, text in settled.generated.items()},
        ),
        go=go_section,
        flags=flags,
        kubernetes=_kubernetes(release, previous, recipe, modules) if release else None,
        source=lockfile.Source(
            module=module.module,
            imports=tuple(settled.imports),
            platforms=tuple(sorted(recipe.platforms)),
            test_imports=tuple(sorted(source.imports.keys() - set(settled.imports) - settled.unavailable)),
            suffix=recipe.suffix,
            from_patches=tuple(sorted(settled.from_patches)),
            unavailable=tuple(sorted(settled.unavailable)),
            has_includes=has_includes,
        ),
        program=dict(sorted(linked.programs.items())),
        query=dict(sorted(pins.queries.items())),
        patch=tuple(_patches(project, settled.patched, modules)),
        module=modules,
    )
    _refuse_restamping(lock)
    findings += settled.findings
    if linked.cgo_only:
        findings.append(Finding("not-used", "warning", golist.left_out_without_cgo(linked.cgo_only)))
    findings += _unasked_tags(flags.tags, draft.programs, source.tags)
    findings += _skipped_hunks(settled.patched)
    findings += selection.overruled(draft.module.required(), module.required(), pins, previous)
    if not previous:
        findings += selection.moved_on_adoption(draft.module, module)
    own = {"go.sum": go_sum, "go.mod": modfile.encode(settled.go_mod), **settled.generated}
    contents = {project.source / name: content for name, content in own.items()}
    contents[project.root / project.lock_name] = lockfile.dump(lock)
    return Plan(previous, lock, _what_moved(previous, lock, release), findings, contents, stub / "vendor", listing)


def _unasked_tags(upstream: Collection[str], programs: list[Program], named: Mapping[str, str]) -> Iterator[Finding]:
    for tag in upstream:
        if tag in named and not any(tag in program.tags for program in programs):
            message = f"{named[tag]} depends on the build tag {tag}, which every build here has, as Kubernetes' does"
            yield Finding("upstream-tag", "warning", message)


def _refuse_restamping(lock: Lock) -> None:
    for name, program in lock.program.items():
        for variable in sorted(program.variables.keys() & lock.linker_stamps(name).keys()):
            raise InputError(
                f"{name} is a scheduler, so {variable} is set from the Kubernetes release and cannot be in `variables`",
                hint="another version there fails at start-up; give its own as `version_tag`, or add a `suffix`",
            )


def _what_moved(previous: Lock | None, lock: Lock, release: Release | None) -> Comparison:
    if previous:
        return changes.compare(previous, lock)
    upstream = release.go_mod.required() if release else {}
    return changes.compare_with_upstream(upstream, lock)


def _fips(recipe: Recipe, goroot: Path) -> str:
    """Aliases such as `certified` are files of the toolchain; the name behind them is what build info shows."""
    name = recipe.fips
    if not name:
        return "off"
    modules = goroot / "lib/fips140"
    alias = modules / f"{name}.txt"
    if alias.exists():
        name = alias.read_text().strip()
    if not (modules / f"{name}.zip").exists():
        known = sorted({path.stem for path in modules.glob("*") if path.suffix in (".txt", ".zip")})
        raise InputError(f"Go {recipe.go} has no FIPS 140 module {name}", hint=f"it has {listed(known)}")
    return name


def _kubernetes(
    release: Release, previous: Lock | None, recipe: Recipe, modules: dict[str, lockfile.Module]
) -> lockfile.Kubernetes:
    # Not every proxy gives the commit, and a binary must not change with the proxy.
    kept: dict[str, str] = {}
    if previous and previous.kubernetes and previous.kubernetes.version == release.version:
        kept = previous.kubernetes.stamp.variables
    commit = kept.get("gitCommit", release.download.commit)
    time = kept.get("buildDate", release.download.time)
    of_kubernetes = modules.keys() & {KUBERNETES, *release.staging}
    is_modified = bool(recipe.patch) or any(modules[path].is_substituted(path) for path in of_kubernetes)
    stamp = scheduler.stamp(release.version, commit, time, modified=is_modified)
    return lockfile.Kubernetes(release.version, release.staging, stamp)


def _modules(
    draft: Draft, module: ModFile, sums: gosum.Sums, linked: set[str], settled: Settled
) -> dict[str, lockfile.Module]:
    selected, pins, requirers = module.required(), draft.pins, settled.requirers
    vendored = modulestxt.packages((settled.stub / "vendor/modules.txt").read_text())
    minors = alignment.other_minors(selected, pins.release, requirers) if pins.release else {}
    modules = {}
    for path, version in sorted(selected.items()):
        replacement = module.replacement(path, version)
        target = replacement.target if replacement else ""
        packages = None
        if replacement and replacement.is_local:
            packages = replacements.package_folders(path, vendored.get(path, ()))
            h1 = replacements.h1(draft.project.source / target, packages)
        else:
            h1 = sums.get(target or f"{path} {version}", "")
        via = alignment.via(path, selected, pins, requirers)
        modules[path] = lockfile.Module(version, h1, path in linked, via, target, minors.get(path, ""), packages)
    return modules


def _patches(project: Project, patched: Patched, modules: Collection[str]) -> Iterator[lockfile.Patch]:
    for patch, applied in zip(project.recipe.patch, patched.patches, strict=True):
        if not applied.changed:
            raise InputError(
                f"{patch.file} changes nothing that is built: {listed(applied.skipped, 3)}",
                hint="check its `module`, or remove its [[patch]] from the recipe",
            )
        changed_modules = sorted({modpath.owner(path, modules) or "" for path in applied.changed})
        digest = patches.digest(project.file(patch.file))
        yield lockfile.Patch(patch.file, patch.module, digest, tuple(changed_modules))


def _skipped_hunks(patched: Patched) -> Iterator[Finding]:
    for patch in patched.patches:
        if patch.skipped_hunks:
            share = f"{patch.skipped_hunks} of {counted(patch.hunks, 'hunk')}"
            message = f"{patch.file}: {share} not vendored, so skipped: {listed(patch.skipped, 20)}"
            yield Finding("skipped-hunks", "note", message)
        if any(path.endswith("/go.mod") for path in patch.skipped):
            message = f"{patch.file} changes a go.mod, which has no effect here; put what it raises under [require]"
            yield Finding("skipped-hunks", "warning", message)
