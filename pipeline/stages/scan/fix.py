"""`scan --fix`: the smallest change to the recipe that clears what can be cleared."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable, Table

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
from pipeline.stages.scan import Scan
from pipeline.vulnerabilities import osv
from pipeline.vulnerabilities.vulnerability import Vulnerability

_TOP_LEVEL = {STDLIB: "go", KUBERNETES: "kubernetes"}
_KONNECTIVITY = (staging.KONNECTIVITY, staging.KONNECTIVITY_CLIENT)


class Raise(NamedTuple):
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
    targets = [e for e in before.exposures if e.is_open and (request.ids or e.level != "required only")]
    raises, unfixable = choose(targets, before)
    if not raises:
        return Fixed({}, Comparison([], []), unfixable, before)
    path = project.root / recipe.FILE_NAME
    original = path.read_bytes()
    text = edit(decode(original, path.name), raises, locked.lock.module)
    edited = project._replace(recipe=recipe.parse(text))
    with planner(edited, context) as plan:
        cleared = {name for entry in raises.values() for name in entry.ids}
        subjects = scan.subjects_of(plan.lock, edited.recipe.platforms)
        advisories = (advisory for advisory in before.database.advisories if advisory.id in cleared)
        left = {
            (e.id, e.module) for advisory in advisories for e in scan.match(advisory, subjects, edited.recipe.platforms)
        }
        if left := (left & {(e.id, e.module) for e in targets}) - {(f.rule, f.module) for f in unfixable}:
            reason = f"the new lock would still have {listed(sorted(name for name, _ in left))}, so nothing was changed"
            raise VerificationError(reason, hint="look for a pin in go.mod or the recipe that holds the module back")
        commit(edited, plan, {path: text.replace("\n", "\r\n" if b"\r\n" in original else "\n").encode()})
    for module, (version, ids) in raises.items():
        context.events.step(f"raised {module} to {version} for {', '.join(ids)}")
    after = scan.of_project(freshness.require_fresh(edited), request, context, planner)
    return Fixed(raises, plan.moved, unfixable, after)


def choose(targets: Sequence[Vulnerability], found: Scan) -> tuple[dict[str, Raise], list[Finding]]:
    advisories = {advisory.id: advisory for advisory in found.database.advisories}
    groups: dict[str, list[Vulnerability]] = {}
    unfixable = []
    for exposure in targets:
        if obstacle := _obstacle(exposure, found.lock):
            unfixable.append(
                Finding(exposure.id, "warning", f"{exposure.module} cannot be fixed: {obstacle}", exposure.module)
            )
        else:
            groups.setdefault(KUBERNETES if _is_staging(exposure.module, found.lock) else exposure.module, []).append(
                exposure
            )
    raises = {}
    for pin, exposures in groups.items():
        # One advisory's fix can lie in a later range of another, so go on until a version clears them all.
        version, settled = "", None
        while version != settled:
            settled = version
            for exposure in exposures:
                is_staging = exposure.module != pin
                start = max(
                    exposure.version, staging.version_for(version) if is_staging else version, key=versions.order
                )
                needed = advisories[exposure.id].lowest_fix(exposure.module, start) or start
                version = max(version, staging.release_for(needed) if is_staging else needed, key=versions.order)
        raises[pin] = Raise(version, sorted({exposure.id for exposure in exposures}))
    return raises, unfixable


def _is_staging(module: str, lock: Lock) -> bool:
    return bool(lock.kubernetes and module in lock.kubernetes.staging)


def _obstacle(exposure: Vulnerability, lock: Lock) -> str | None:
    if not exposure.fixed:
        return "no version has a fix; carry a [[patch]], or [[accept]] the risk"
    for path, module in lock.module.items():
        if module.replace and exposure.module in (path, module.origin(path)[0]):
            return f"go.mod replaces {path} with {module.replace}, which would override the fix"
    if exposure.module == STDLIB and any(entry.source == "recipe" for entry in lock.go.toolchain.values()):
        return f"it takes Go {osv.go_version(exposure.fixed)}, whose digests you must put under [toolchain]"
    is_elsewhere = versions.line(exposure.fixed) != versions.line(exposure.version)
    moves_release = exposure.module == KUBERNETES or _is_staging(exposure.module, lock)
    if moves_release and (is_elsewhere or versions.parse_pseudo(exposure.fixed)):
        return f"its fix, {exposure.fixed}, is in no release of this Kubernetes line; move the minor yourself"
    return None


def edit(text: str, raises: Mapping[str, Raise], modules: Container[str]) -> str:
    """The recipe with these versions, and with every comment that it had."""
    document: Any = tomlkit.parse(text)
    for module, (version, ids) in raises.items():
        key = "konnectivity" if module in _KONNECTIVITY and "konnectivity" in document else _TOP_LEVEL.get(module)
        reason = f"fixes {', '.join(ids)}"
        entries = [e for table in ("plugin", "program") for e in document.get(table, ()) if "version" in e]
        pinned_here = [e for e in entries if modpath.owner(e["package"], modules) == module]
        for table, name in [(document, key)] if key else [(entry, "version") for entry in pinned_here]:
            table[name] = osv.go_version(version) if name == "go" else version
            if isinstance(table, InlineTable):
                continue
            trivia = table[name].trivia
            trivia.comment_ws, trivia.comment = "  ", f"{trivia.comment}; {reason}" if trivia.comment else f"# {reason}"
        if key or (pinned_here and module not in document.get("require", ())):
            continue
        pins = document.setdefault("require", tomlkit.table())
        if not isinstance(pins.get(module), InlineTable | Table):
            pins[module] = tomlkit.inline_table()
        earlier = pins[module].get("reason")
        pins[module].update({"version": version, "reason": f"{earlier}; {reason}" if earlier else reason})
    return tomlkit.dumps(document)
