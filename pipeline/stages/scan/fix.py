"""`scan --fix`: the smallest change to the recipe that clears what can be cleared."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.building.plan import Planner, commit
from pipeline.core.context import Context
from pipeline.core.errors import VerificationError
from pipeline.core.report import Finding
from pipeline.core.text import decode, listed
from pipeline.go import modpath, versions
from pipeline.go.modpath import STDLIB
from pipeline.kubernetes import staging
from pipeline.project import freshness, recipe
from pipeline.project.changes import Comparison
from pipeline.project.freshness import Locked
from pipeline.project.lock import Lock
from pipeline.project.recipe import KUBERNETES
from pipeline.stages import scan
from pipeline.stages.scan import Scan, evidence
from pipeline.vulnerabilities import matching, osv
from pipeline.vulnerabilities.osv import Advisory
from pipeline.vulnerabilities.vulnerability import Vulnerability

_TOP_LEVEL_KEYS = {STDLIB: "go", KUBERNETES: "kubernetes"}
_KONNECTIVITY = (staging.KONNECTIVITY, staging.KONNECTIVITY_CLIENT)


class Raise(NamedTuple):
    """A version to move a pin up to, and the advisories that this clears."""

    version: str
    ids: list[str]


class Fixed(NamedTuple):
    raises: dict[str, Raise]  # by module; `stdlib` is the Go pin
    moved: Comparison
    unfixable: list[Finding]
    after: Scan

    @classmethod
    def nothing(cls, found: Scan) -> "Fixed":
        return cls({}, Comparison([], []), [], found)


def raise_and_relock(locked: Locked, request: scan.Request, context: Context, planner: Planner) -> Fixed:
    """The recipe and the lock change together, and only once the new lock is known to be clear of the advisories."""
    project = locked.project
    before = scan.of_project(locked, request, context, planner)
    # Vulnerable code that is not in the binary is no reason to move anything, unless a ticket names it.
    targets = [found for found in before.exposures if found.is_open and (request.ids or found.level != "required only")]
    raises, unfixable = choose(targets, before)
    if not raises:
        return Fixed({}, Comparison([], []), unfixable, before)

    path = project.root / recipe.FILE_NAME
    original = path.read_bytes()
    text = edit(decode(original, path.name), raises, locked.lock.module)
    newline = "\r\n" if b"\r\n" in original else "\n"
    edited = project._replace(recipe=recipe.parse(text))
    to_clear = {(found.id, found.module) for found in targets} - {(left.rule, left.module) for left in unfixable}
    with planner(edited, context) as plan:
        _require_cleared(to_clear, plan.lock, before.database.advisories, edited.recipe.platforms)
        commit(edited, plan, {path: text.replace("\n", newline).encode()}, memo=context.cache.memo(project.module))
    for module, (version, ids) in raises.items():
        context.events.step(f"raised {module} to {version} for {', '.join(ids)}")
    after = scan.of_project(freshness.require_fresh(edited), request, context, planner)
    return Fixed(raises, plan.moved, unfixable, after)


def _require_cleared(
    wanted: Container[tuple[str, str]], lock: Lock, advisories: Sequence[Advisory], platforms: Sequence[str]
) -> None:
    """`wanted` holds an advisory's id and a module."""
    subjects = matching.subjects_in([evidence.linking_everything(lock)], {})
    remaining = (found for advisory in advisories for _, found in matching.matches(advisory, subjects, platforms))
    left = sorted({found.id for found in remaining if (found.id, found.module) in wanted})
    if left:
        reason = f"the new lock would still have {listed(left)}, so nothing was changed"
        raise VerificationError(reason, hint="look for a pin in go.mod or the recipe that holds the module back")


def choose(targets: Sequence[Vulnerability], found: Scan) -> tuple[dict[str, Raise], list[Finding]]:
    """The pins to raise, and why the other targets cannot be fixed."""
    by_pin: dict[str, list[Vulnerability]] = {}
    unfixable = []
    for target in targets:
        if obstacle := _obstacle(target, found.lock):
            message = f"{target.module} cannot be fixed: {obstacle}"
            unfixable.append(Finding(target.id, "warning", message, target.module))
        else:
            pin = KUBERNETES if _is_staging(target.module, found.lock) else target.module
            by_pin.setdefault(pin, []).append(target)
    advisories = {advisory.id: advisory for advisory in found.database.advisories}
    raises = {
        pin: Raise(_lowest_clear_version(pin, group, advisories), sorted({target.id for target in group}))
        for pin, group in by_pin.items()
    }
    return raises, unfixable


def _lowest_clear_version(pin: str, targets: Sequence[Vulnerability], advisories: Mapping[str, Advisory]) -> str:
    """One advisory's fix can lie in a later range of another, so this goes on until a version clears them all."""
    version = ""
    while True:
        needed = [_clearing(target, pin, version, advisories[target.id]) for target in targets]
        highest = max(version, *needed, key=versions.order)
        if highest == version:
            return version
        version = highest


def _clearing(target: Vulnerability, pin: str, at_least: str, advisory: Advisory) -> str:
    """The lowest version of `pin`, from `at_least` on, that the advisory does not affect."""
    is_staging = target.module != pin
    if is_staging:
        at_least = staging.version_for(at_least)
    start = max(target.version, at_least, key=versions.order)
    needed = advisory.lowest_fix(target.module, start) or start
    return staging.release_for(needed) if is_staging else needed


def _is_staging(module: str, lock: Lock) -> bool:
    return bool(lock.kubernetes and module in lock.kubernetes.staging)


def _obstacle(target: Vulnerability, lock: Lock) -> str | None:
    if target.module == lock.source.module:
        return "it is the project's own module; once your source has the fix, [[accept]] the advisory"
    if not target.fixed:
        return "no version has a fix; carry a [[patch]], or [[accept]] the risk"
    for path, module in lock.module.items():
        if module.replace and target.module in (path, module.origin(path)[0]):
            return f"go.mod replaces {path} with {module.replace}, which would override the fix"
    if target.module == STDLIB and any(entry.source == "recipe" for entry in lock.go.toolchain.values()):
        return f"it takes Go {osv.go_version(target.fixed)}, whose digests you must put under [toolchain]"
    is_of_other_minor = versions.line(target.fixed) != versions.line(target.version)
    moves_release = target.module == KUBERNETES or _is_staging(target.module, lock)
    if moves_release and (is_of_other_minor or versions.parse_pseudo(target.fixed)):
        return f"its fix, {target.fixed}, is in no release of this Kubernetes line; move the minor yourself"
    return None


def edit(text: str, raises: Mapping[str, Raise], modules: Container[str]) -> str:
    """The recipe with these versions, and with every comment that it had."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    for module, (version, ids) in raises.items():
        reason = f"fixes {', '.join(ids)}"
        if module in _KONNECTIVITY and "konnectivity" in document:
            _set(document, "konnectivity", version, reason)
        elif module in _TOP_LEVEL_KEYS:
            _set(document, _TOP_LEVEL_KEYS[module], osv.go_version(version) if module == STDLIB else version, reason)
        else:
            entries = [*document.get("plugin", ()), *document.get("program", ())]
            pinning = [
                entry for entry in entries if "version" in entry and modpath.owner(entry["package"], modules) == module
            ]
            for entry in pinning:
                _set(entry, "version", version, reason)
            if not pinning or module in document.get("require", ()):
                _require(document, module, version, reason)
    return tomlkit.dumps(document)


def _set(table: Any, key: str, value: str, reason: str) -> None:
    """With the reason in the line's comment, where the line can have one."""
    from tomlkit.items import InlineTable

    table[key] = value
    if not isinstance(table, InlineTable):
        trivia = table[key].trivia
        trivia.comment_ws = "  "
        trivia.comment = f"{trivia.comment}; {reason}" if trivia.comment else f"# {reason}"


def _require(document: Any, module: str, version: str, reason: str) -> None:
    import tomlkit

    pins = document.setdefault("require", tomlkit.table())
    if not isinstance(pins.get(module), dict):
        pins[module] = tomlkit.inline_table()
    if earlier := pins[module].get("reason"):
        reason = f"{earlier}; {reason}"
    pins[module].update({"version": version, "reason": reason})
