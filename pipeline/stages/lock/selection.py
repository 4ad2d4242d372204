"""Module selection, which is always left to `go`. We only write the pins into go.mod and ask again."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from pipeline.building import assembly
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import modedit, modfile, modpath, versions
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import staging
from pipeline.project.lock import Lock
from pipeline.project.recipe import KUBERNETES, PLACEHOLDER_MODULE
from pipeline.project.source import Source
from pipeline.stages.lock.pins import Pins, Release


def new_go_mod(go_version: str, release: Release | None) -> str:
    language = release.go_mod.go if release else f"1.{versions.go_order(go_version)[1]}.0"
    return f"module {PLACEHOLDER_MODULE}\n\ngo {min(language, go_version, key=versions.go_order)}\n"


def starting_point(text: str, pins: Pins, previous: Lock | None, imports: Collection[str]) -> str:
    """The user's go.mod, made ready for this Kubernetes release."""
    module = modfile.parse(text)
    required = module.required()
    raised = pins.raised(required)
    text = modedit.drop_requirements(text, pins.dropped())
    if release := pins.release:
        locked = previous.kubernetes.version if previous and previous.kubernetes else None
        earlier = locked or module.effective_version(KUBERNETES, required.get(KUBERNETES, ""))
        # What was raised by hand must survive an upgrade to the next patch release.
        is_patch_upgrade = pins.only_moves_forward and _is_later_patch(release.version, earlier)
        if earlier and earlier != release.version and not is_patch_upgrade:
            text = modedit.drop_requirements(text, [entry.path for entry in module.requires if entry.indirect])
        text = _fit_to_release(text, module.go, release)
        has_new_imports = not previous or not set(imports) <= previous.source.vendored
        if locked != release.version or has_new_imports or KUBERNETES not in required:
            text = _require(text, _staging_in_use(release, imports), pins)
    higher = {path: latest for path, latest in raised.items() if versions.is_newer(latest, required[path])}
    return modedit.set_requirements(text, higher, indirect=higher)


def _is_later_patch(version: str, earlier: str) -> bool:
    return versions.line(version) == versions.line(earlier) and versions.is_newer(version, earlier)


def _fit_to_release(text: str, language: str, release: Release) -> str:
    if versions.go_order(language) < versions.go_order(release.go_mod.go):
        text = modedit.set_go(text, release.go_mod.go)
    text = modedit.set_godebug(text, release.go_mod.godebug)
    # With v0.0.0 excluded, Kubernetes' own requirements on them count for nothing, and no `replace` is needed.
    return modedit.add_excludes(text, ((path, staging.PLACEHOLDER) for path in release.staging))


def _staging_in_use(release: Release, imports: Iterable[str]) -> set[str]:
    """Those that are imported. Left to `go`, each would resolve to its latest version, of whatever minor."""
    published = {package for package in imports if _is_published(package, release)}
    reached = Source(release.download.folder, release.go_mod).add(published).imports
    owners = (modpath.owner(package, release.staging) for package in (*imports, *reached))
    return set(filter(None, owners))


def _is_published(package: str, release: Release) -> bool:
    folder = release.download.folder / package.removeprefix(KUBERNETES).lstrip("/")
    return modpath.is_within(package, KUBERNETES) and any(folder.glob("*.go"))


def _require(text: str, paths: Iterable[str], pins: Pins) -> str:
    """Requires each of these modules that the recipe pins, at that version."""
    pinned = {path: pins.version(path) for path in paths}
    wanted = {path: version for path, version in pinned.items() if version}
    return modedit.set_requirements(text, wanted, indirect=wanted)


def select(go: Go, stub: Path, text: str, pins: Pins, imports: Collection[str], left_out: Collection[str]) -> str:
    """The go.mod that provides `imports`. A pin in `left_out` applies only if something else brings its module in."""
    assembly.write_imports(stub, imports)
    offered: set[str] = set()
    wanted = (pins.queries.keys() - set(left_out)) | modfile.parse(text).required().keys()
    while True:
        offered |= wanted
        (stub / "go.mod").write_bytes(modfile.encode(_require(text, offered, pins)))
        # Unlike `go mod tidy`, this fetches nothing for dependencies' tests, and is the same on every host.
        go.get(stub)
        text = modfile.read_text(stub / "go.mod")
        required = modfile.parse(text).required()
        wanted = {path for path in required.keys() - offered if pins.version(path) not in (None, required[path])}
        if not wanted:
            return text


def overruled(before: Mapping[str, str], after: Mapping[str, str], pins: Pins, previous: Lock | None) -> list[Finding]:
    """Edits to go.mod that a pin of the recipe has undone."""
    locked = previous.module if previous else {}
    findings = []
    for path, asked in before.items():
        was_edited = path in locked and asked != locked[path].version
        was_undone = after.get(path, asked) != asked
        if was_edited and was_undone and pins.version(path):
            message = f"go.mod asked for {path} {asked}; the recipe puts it at {after[path]}"
            findings.append(Finding("realigned", "warning", message, path))
    return findings


def moved_on_adoption(before: ModFile, after: ModFile) -> Iterator[Finding]:
    """A first lock has no earlier one to be compared with, but the go.mod may have been building other versions."""
    moved = []
    for path, version in after.required().items():
        earlier = before.effective_version(path, before.required().get(path, ""))
        if earlier and not versions.is_placeholder(earlier) and earlier != after.effective_version(path, version):
            moved.append(f"{path} from {earlier} to {version}")
    if moved:
        yield Finding("realigned", "warning", f"to suit the recipe and every import, go.mod has moved {listed(moved)}")
