"""Whether the pins can hold together, and whether they did. These are functions of values."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.core.errors import VerificationError
from pipeline.core.report import Finding
from pipeline.core.text import counted
from pipeline.go import versions
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import staging
from pipeline.project.lock import Module
from pipeline.project.recipe import KUBERNETES, Recipe
from pipeline.stages.locking.pins import Pins, Release

Requirers = Mapping[str, Sequence[tuple[str, str]]]
"""For each module, each `MODULE@VERSION` that requires it and the version that it asks for."""


def insist(findings: Sequence[Finding], hint: str) -> None:
    """Stops on errors, showing all the findings at once."""
    if errors := [finding for finding in findings if finding.severity == "error"]:
        reason = errors[0].message if len(errors) == 1 else f"{counted(len(errors), 'pin')} cannot hold"
        others = [f"{f.rule}: {f.message}" for f in findings if f.message != reason and f.rule != "replace"]
        raise VerificationError(reason, hint=hint, detail="\n".join(others))


def against_release(recipe: Recipe, module: ModFile, pins: Pins, release: Release) -> Iterator[Finding]:
    """What a Kubernetes release makes obsolete or impossible. It is known before any other module is fetched."""
    name, upstream = f"Kubernetes {release.version}", release.go_mod.required()
    if versions.go_order(release.go_mod.go) > versions.go_order(recipe.go):
        yield Finding("conflict", "error", f"{name} needs Go {release.go_mod.go}, and the recipe pins {recipe.go}")
    on_branch = versions.parse_pseudo(release.version)
    aligned = staging.version_for(release.version)
    for path, version in {path: query.version for path, query in pins.queries.items()}.items():
        wanted = upstream.get(path, version)
        if path in release.staging:
            if version != aligned and not on_branch:
                yield Finding("conflict", "error", f"{path} is pinned at {version}, and {name} needs {aligned}", path)
        elif path == staging.KONNECTIVITY_CLIENT and versions.order(wanted) > versions.order(version):
            message = f"the Konnectivity client is pinned at {version}, and {name} requires {wanted}"
            yield Finding("conflict", "error", message, path)
        elif path in recipe.require and path in upstream and versions.order(wanted) >= versions.order(version):
            message = f"{name} already requires {path} {wanted}, so the floor {version} can go from the recipe"
            yield Finding("obsolete-pin", "warning", message, path)
    for entry in (entry for entry in module.replaces if entry.is_pin and not entry.old_version):
        held = f"go.mod:{entry.line} holds {entry.old} at {entry.new_version}"
        if entry.old == KUBERNETES or (entry.old in release.staging and entry.old in module.required()):
            if entry.new_version != (wanted := pins.version(entry.old) or ""):
                yield Finding("conflict", "error", f"{held}, and {name} needs {wanted}", entry.old, entry.line)
        elif (
            versions.order(upstream.get(entry.old, "")) > versions.order(entry.new_version)
            and entry.old not in release.staging
        ):
            message = f"{held}, below the {upstream[entry.old]} that {name} requires"
            yield Finding("conflict", "warning", message, entry.old, entry.line)


def of_selection(recipe: Recipe, module: ModFile, pins: Pins, requirers: Requirers) -> Iterator[Finding]:
    """The proof that ends a lock: Kubernetes, its staging modules and Konnectivity are exactly as pinned."""
    exact = {
        KUBERNETES,
        staging.KONNECTIVITY,
        staging.KONNECTIVITY_CLIENT,
        *(pins.release.staging if pins.release else ()),
    }
    if versions.go_order(module.go) > versions.go_order(recipe.go):
        yield Finding("alignment", "error", f"go.mod needs Go {module.go}, and the recipe pins {recipe.go}")
    required = module.required()
    for path, selected in sorted(required.items()):
        replacement, pinned = module.replacement(path, selected), pins.version(path)
        if replacement:
            yield Finding(
                "replace", "note", f"go.mod replaces {path} with {replacement.target}", path, replacement.line
            )
        if replacement and replacement.is_pin and pinned and replacement.new_version != pinned:
            message = f"go.mod:{replacement.line} holds {path} at {replacement.new_version}, against the pin {pinned}"
            yield Finding("alignment", "error" if path in exact else "warning", message, path, replacement.line)
        elif (
            replacement
            and pinned
            and path == KUBERNETES
            and versions.line(replacement.new_version or pinned) != versions.line(pinned)
        ):
            message = f"the fork {replacement.target} seems to be of another minor, and is stamped as {pinned}"
            yield Finding("alignment", "warning", message, path, replacement.line)
        elif pinned and selected != pinned and not replacement:
            raiser = _raiser(path, selected, requirers, exact) or "another module"
            message = f"{raiser} raises {path} from the pinned {pinned} to {selected}"
            if path == KUBERNETES or path in exact - {staging.KONNECTIVITY, staging.KONNECTIVITY_CLIENT}:
                message += f": it is written for Kubernetes 1.{versions.line(selected)[1]}"
            yield Finding("raised", "error" if path in exact else "warning", message, path)
    for path in sorted(recipe.require.keys() - required.keys()):
        yield Finding("unused-pin", "warning", f"nothing imports {path}, so its pin has no effect", path)


def _raiser(path: str, selected: str, requirers: Requirers, exact: set[str]) -> str | None:
    """Staging modules drag each other along, so the cause is looked for outside them first."""
    asking = [requirer for requirer, version in requirers.get(path, ()) if version == selected]
    return min(asking, key=lambda requirer: (requirer.partition("@")[0] in exact, requirer), default=None)


def via(path: str, selected: Mapping[str, str], pins: Pins, requirers: Requirers) -> str:
    """What asks for the version that was selected."""
    if pins.version(path) == selected[path]:
        return KUBERNETES if pins.release and path in pins.release.staging else "recipe"
    asking = {requirer.partition("@")[0] for requirer, version in requirers.get(path, ()) if version == selected[path]}
    return min(asking, key=lambda other: (other != KUBERNETES, other not in pins.queries, other), default="go.mod")


def other_minors(selected: Mapping[str, str], release: Release, requirers: Requirers) -> dict[str, str]:
    """The modules whose go.mod asks for another Kubernetes minor, and that minor."""
    found = {}
    for path in (*release.staging, KUBERNETES):
        for requirer, version in requirers.get(path, ()):
            module, _, own_version = requirer.partition("@")
            minor = versions.line(version)[1]
            is_outsider = selected.get(module) == own_version and module not in release.staging
            if is_outsider and minor not in (0, versions.line(release.version)[1]):
                found[module] = f"1.{minor}"
    return found


def moved_tags(before: Mapping[str, Module], after: Mapping[str, Module]) -> Iterator[Finding]:
    for path, new in after.items():
        old = before.get(path)
        if old and old.h1 and new.h1 and old.h1 != new.h1 and not new.is_local and old.origin(path) == new.origin(path):
            message = f"{'@'.join(new.origin(path))} was locked with {old.h1}, and now has {new.h1}"
            yield Finding("moved-tag", "error", message, path)
