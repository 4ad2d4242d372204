"""Whether the pins can hold together, and whether they did. These are functions of values."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.core.errors import VerificationError
from pipeline.core.report import Finding, Severity
from pipeline.core.text import counted
from pipeline.go import versions
from pipeline.go.modfile import ModFile, Replacement
from pipeline.kubernetes import staging
from pipeline.project.lock import Module
from pipeline.project.recipe import KUBERNETES, Recipe
from pipeline.stages.lock.pins import Pins, Release

Requirers = Mapping[str, Sequence[tuple[str, str]]]
"""For each module, each `MODULE@VERSION` that requires it and the version that it asks for."""


def stop_on_errors(findings: Sequence[Finding], hint: str) -> None:
    """Raises if any finding is an error, and shows them all at once."""
    errors = [finding for finding in findings if finding.severity == "error"]
    if not errors:
        return
    reason = errors[0].message if len(errors) == 1 else f"{counted(len(errors), 'pin')} cannot hold"
    others = [finding for finding in findings if finding.message != reason and finding.rule != "replace"]
    detail = "\n".join(f"{finding.rule}: {finding.message}" for finding in others)
    raise VerificationError(reason, hint=hint, detail=detail)


def against_release(recipe: Recipe, module: ModFile, pins: Pins, release: Release) -> Iterator[Finding]:
    """What a Kubernetes release makes obsolete or impossible. It is known before any other module is fetched."""
    yield from _pins_against_release(recipe, pins, release)
    yield from _replaces_against_release(module, pins, release)


def _pins_against_release(recipe: Recipe, pins: Pins, release: Release) -> Iterator[Finding]:
    name = f"Kubernetes {release.version}"
    upstream = release.go_mod.required()
    is_on_branch = bool(versions.parse_pseudo(release.version))
    aligned = staging.version_for(release.version)
    for path, query in list(pins.queries.items()):
        pinned = query.version
        required = upstream.get(path, pinned)
        if path in release.staging:
            if pinned != aligned and not is_on_branch:
                yield Finding("conflict", "error", f"{path} is pinned at {pinned}, and {name} needs {aligned}", path)
        elif path == staging.KONNECTIVITY_CLIENT and versions.is_newer(required, pinned):
            message = f"the Konnectivity client is pinned at {pinned}, and {name} requires {required}"
            yield Finding("conflict", "error", message, path)
        elif path in recipe.require and path in upstream and not versions.is_newer(pinned, required):
            message = f"{name} already requires {path} {required}, so the floor {pinned} can go from the recipe"
            yield Finding("obsolete-pin", "warning", message, path)


def _replaces_against_release(module: ModFile, pins: Pins, release: Release) -> Iterator[Finding]:
    """The `replace` lines that hold a module at a version which does not suit the release."""
    name = f"Kubernetes {release.version}"
    upstream = release.go_mod.required()
    for entry in module.replaces:
        if not entry.is_pin or entry.old_version:
            continue
        path = entry.old
        held = f"go.mod:{entry.line} holds {path} at {entry.new_version}"
        is_staging = path in release.staging
        if path == KUBERNETES or (is_staging and path in module.required()):
            needed = pins.version(path) or ""
            if entry.new_version != needed:
                yield Finding("conflict", "error", f"{held}, and {name} needs {needed}", path, entry.line)
        elif not is_staging and versions.is_newer(upstream.get(path, ""), entry.new_version):
            message = f"{held}, below the {upstream[path]} that {name} requires"
            yield Finding("conflict", "warning", message, path, entry.line)


def of_selection(recipe: Recipe, module: ModFile, pins: Pins, requirers: Requirers) -> Iterator[Finding]:
    """The proof that ends a lock: Kubernetes, its staging modules and Konnectivity are exactly as pinned."""
    of_kubernetes = {KUBERNETES, *(pins.release.staging if pins.release else ())}
    exact = of_kubernetes | {staging.KONNECTIVITY, staging.KONNECTIVITY_CLIENT}
    required = module.required()
    for path, selected in sorted(required.items()):
        replacement = module.replacement(path, selected)
        pinned = pins.version(path)
        severity: Severity = "error" if path in exact else "warning"
        if replacement:
            yield from _of_replacement(replacement, pinned, severity)
        elif pinned and selected != pinned:
            raiser = _raiser(path, selected, requirers, exact) or "another module"
            message = f"{raiser} raises {path} from the pinned {pinned} to {selected}"
            if path in of_kubernetes:
                message += f": it is written for Kubernetes 1.{versions.line(selected)[1]}"
            yield Finding("raised", severity, message, path)
    for path in sorted(recipe.require.keys() - required.keys()):
        yield Finding("unused-pin", "warning", f"nothing imports {path}, so its pin has no effect", path)


def _of_replacement(replacement: Replacement, pinned: str | None, severity: Severity) -> Iterator[Finding]:
    """`severity` is that of a version which is not the pinned one."""
    path, version, line = replacement.old, replacement.new_version, replacement.line
    yield Finding("replace", "note", f"go.mod replaces {path} with {replacement.target}", path, line)
    if not pinned or replacement.is_local:
        return
    if replacement.is_pin and version != pinned:
        message = f"go.mod:{line} holds {path} at {version}, against the pin {pinned}"
        yield Finding("alignment", severity, message, path, line)
    elif path == KUBERNETES and versions.line(version) != versions.line(pinned):
        message = f"the fork {replacement.target} seems to be of another minor, and is stamped as {pinned}"
        yield Finding("alignment", "warning", message, path, line)


def _raiser(path: str, selected: str, requirers: Requirers, exact: set[str]) -> str | None:
    """Staging modules drag each other along, so the cause is looked for outside them first."""
    asking = [requirer for requirer, version in requirers.get(path, ()) if version == selected]
    return min(asking, key=lambda requirer: (_path_of(requirer) in exact, requirer), default=None)


def _path_of(requirer: str) -> str:
    return requirer.partition("@")[0]


def via(path: str, selected: Mapping[str, str], pins: Pins, requirers: Requirers) -> str:
    """What asks for the version that was selected. Of several: Kubernetes, or else a module that the recipe pins."""
    if pins.version(path) == selected[path]:
        is_staging = pins.release and path in pins.release.staging
        return KUBERNETES if is_staging else "recipe"
    asking = {_path_of(requirer) for requirer, version in requirers.get(path, ()) if version == selected[path]}
    return min(asking, key=lambda other: (other != KUBERNETES, other not in pins.queries, other), default="go.mod")


def other_minors(selected: Mapping[str, str], release: Release, requirers: Requirers) -> dict[str, str]:
    """The modules whose go.mod asks for another Kubernetes minor, and that minor."""
    our_minor = versions.line(release.version)[1]
    found = {}
    for path in (*release.staging, KUBERNETES):
        for requirer, version in requirers.get(path, ()):
            module, _, own_version = requirer.partition("@")
            minor = versions.line(version)[1]
            is_outsider = selected.get(module) == own_version and module not in release.staging
            if is_outsider and minor not in (0, our_minor):
                found[module] = f"1.{minor}"
    return found


def moved_tags(before: Mapping[str, Module], after: Mapping[str, Module]) -> Iterator[Finding]:
    """The versions that have other content than when they were locked."""
    for path, new in after.items():
        old = before.get(path)
        if not old or new.is_local or old.origin(path) != new.origin(path):
            continue
        if old.h1 and new.h1 and old.h1 != new.h1:
            message = f"{'@'.join(new.origin(path))} was locked with {old.h1}, and now has {new.h1}"
            yield Finding("moved-tag", "error", message, path)
