"""The names that schedforge 0.1.0 had, so that programs written against them keep working. Nothing of ours uses them.

`MOVED` gives, for each module that lost names, where they are now. An import hook serves a module that is gone, and
adds the lost names to one that remains. A function whose parameters changed is stood in for by one at the end of this
file. Every run imports this file, so it imports nothing until an old name is asked for.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing `typing` would add a third to the time of `--help`
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# Each key is a module below `pipeline`. Each value maps an old name to `module` or `module:new_name`, or to `:function`
# in this file. The name `*` stands for all that are not listed.
MOVED = {
    "artifacts.attestation": {"*": "signing.attestation"},
    "artifacts.baseimage": {"*": "oci.base"},
    "artifacts.exposure": {
        "*": "vulnerabilities.vulnerability",
        "Exposure": "vulnerabilities.vulnerability:Vulnerability",
        "sarif": "vulnerabilities.sarif:dump",
        "openvex": "vulnerabilities.openvex:dump",
    },
    "artifacts.image": {"*": "oci.image"},
    "artifacts.keys": {"*": "signing.keys"},
    "artifacts.licenses": {"*": "sbom.licenses", "of_modules": ":_licenses_of_modules"},
    "artifacts.oci": {"*": "oci.documents"},
    "artifacts.osv": {"*": "vulnerabilities.osv", "STDLIB": "go.modpath"},
    "artifacts.registry": {"*": "oci.registry"},
    "artifacts.sbom": {
        "*": "sbom.components",
        "claims": "sbom.claims",
        "components": ":_components",
        "cyclonedx": "sbom.cyclonedx:dump",
        "spdx": "sbom.spdx:dump",
    },
    "artifacts.signature": {"*": "signing.signature"},
    "artifacts.snapshot": {"*": "artifacts.bundle", "Snapshot": "artifacts.bundle:Bundle"},
    "artifacts.vulndb": {"*": "vulnerabilities.database"},
    "cli.options": {"locked_project": ":_locked_project"},
    "cli.render": {"moves": "cli.render:version_changes", "comparison": ":_render_comparison"},
    "kubernetes.api": {"*": "testcluster.client"},
    "kubernetes.controlplane": {"*": "testcluster.controlplane", "start": ":_start_control_plane"},
    "project.unidiff": {"apply": "project.hunks", "normalise": "project.patchfile"},
    "stages.assembly": {"*": "building.assembly", "listing_file": "building.ownership"},
    "stages.audit_fix": {"*": "stages.audit.fix"},
    "stages.build": {"*": "building.compiling", "record": "building.recorded"},
    "stages.bundle": {"write": "stages.vendor:write_bundle", "build_from": "stages.build:from_bundle"},
    "stages.cluster": {"*": "stages.check.cluster"},
    "stages.diff": {"binaries": "building.binarydiff:compare", "describe": "building.binarydiff"},
    "stages.init": {"GO": "project.recipe:DEFAULT_GO", "KUBERNETES": "project.recipe:DEFAULT_KUBERNETES"},
    "stages.inspection": {"*": "building.inspection", "departures": ":_departures"},
    "stages.locking": {},
    "stages.locking.alignment": {"*": "stages.lock.alignment", "insist": "stages.lock.alignment:stop_on_errors"},
    "stages.locking.draft": {"*": "stages.lock.draft"},
    "stages.locking.linking": {"*": "stages.lock.linking", "refuse_cgo": "project.source"},
    "stages.locking.pins": {"*": "stages.lock.pins"},
    "stages.locking.planner": {"*": "stages.lock.planner"},
    "stages.locking.selection": {"*": "stages.lock.selection"},
    "stages.locking.toolchains": {"*": "stages.lock.toolchains"},
    "stages.moves": {
        "*": "project.changes",
        "Move": "project.changes:VersionChange",
        "beyond": "project.changes:compare_with_upstream",
    },
    "stages.outdated": {"outdated": ":_outdated"},
    "stages.reachability": {"*": "stages.scan.reachability", "analyse": ":_analyse"},
    "stages.rebuild": {"*": "stages.verify.rebuild"},
    "stages.release": {"release": ":_release"},
    "stages.scan": {
        "scan": ":_scan",
        "scan_project": ":_scan_project",
        "scan_release": ":_scan_release",
        "gate": ":_gate",
        "subjects_of": ":_subjects_of",
        "match": ":_match",
    },
    "stages.scan_fix": {"*": "stages.scan.fix", "fix": ":_fix"},
    "stages.vendor": {"prepare": "building.vendoring"},
    "stages.verify": {"against_record": "building.recorded"},
    "stages.verify_release": {"*": "stages.verify.release"},
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, below = name.partition(".")
        if package != "pipeline" or below not in MOVED:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        # A folder that is left with only __pycache__ in it gives a spec with no loader.
        spec = next((spec for spec in others if spec and spec.loader), None)
        if spec is None:
            from importlib.machinery import ModuleSpec

            is_package = any(old.startswith(f"{below}.") for old in MOVED)
            spec = ModuleSpec(name, None, is_package=is_package)
        spec.loader = _Loader(spec.loader, MOVED[below])  # type: ignore[assignment]
        return spec


class _Loader:
    """Loads the module as it is today, if there is one, and gives it its old names."""

    def __init__(self, current: Any, moved: dict[str, str]) -> None:
        self._current = current
        self._moved = moved

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._current:
            self._current.exec_module(module)

        def public_names() -> list[str]:
            names = {*vars(module), *self._moved} - {"*"}
            if "*" in self._moved:
                names |= vars(_load(self._moved["*"])).keys()
            return sorted(name for name in names if not name.startswith("_"))

        def old_name(name: str) -> object:
            if name == "__all__":
                return public_names()
            place = self._moved.get(name) or self._moved.get("*")
            if not place or name.startswith("__"):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home, _, new_name = place.partition(":")
            return getattr(_load(home or "old_names"), new_name or name)

        vars(module).update(__getattr__=old_name, __dir__=public_names)


def _load(module: str) -> Any:
    from importlib import import_module

    return import_module(f"pipeline.{module}")


def _planner() -> Any:
    return _load("stages.lock").planned


def _locked_project(context: Any) -> Any:
    from pathlib import Path

    return _load("project.freshness").open_locked(Path.cwd(), context)


def _render_comparison(compared: Any, form: str) -> None:
    _load("cli.render").version_changes(compared.moves, form)
    _load("cli.render").other_changes(compared.changes, form)


def _start_control_plane(context: Any, extra_flags: Sequence[str] = ()) -> Any:
    controlplane = _load("testcluster.controlplane")
    etcd, apiserver = controlplane.programs(context.environ)
    return controlplane.launch([etcd], [apiserver, *extra_flags], context)


def _departures(info: Any, name: str, tree: Any) -> Any:
    return _load("building.inspection").differences(info, name, tree.lock, tree.compiled)


def _components(linked: Any, lock: Any, licenses: Any) -> Any:
    program = _load("stages.scan.evidence").linking_everything(lock)
    program.main_module = ""
    program.modules = {path: program.modules[path] for path in linked}
    return list(_load("sbom.components").by_import_path(program, lock, {}, licenses).values())


def _licenses_of_modules(tree: Any) -> Any:
    by_module = _load("sbom.licensefiles").of_vendor(tree)
    return {path: {f"{path}/{name}": text for name, text in texts.items()} for path, texts in by_module.items()}


def _outdated(locked: Any, context: Any) -> Any:
    return _load("stages.outdated").look_for_updates(locked, context, _planner())


def _analyse(tree: Any, advisories: Any, platforms: Any, context: Any, options: Any) -> Any:
    return _load("stages.scan.reachability").follow_calls(tree, advisories, platforms, context, options, _planner())


def _release(locked: Any, request: Any, context: Any) -> Any:
    gates = [_load("stages.check").check]
    if request.scan_database:
        gates.append(_load("stages.scan").ReleaseGate(request.scan_database, _planner()))
    return _load("stages.release").make(locked, request, gates, context)


def _scan(recipe: Any, lock: Any, platforms: Any, tree: Any, request: Any, context: Any) -> Any:
    scan = _load("stages.scan")
    target = scan.Target(recipe, lock, scan.evidence.of_nothing_built(lock, platforms), tree)
    return scan.examine(target, request, context, _planner())


def _subjects_of(lock: Any, platforms: Any) -> Any:
    program = _load("stages.scan.evidence").linking_everything(lock)
    if set(platforms) <= set(lock.source.platforms):
        program.modules = {path: module for path, module in program.modules.items() if lock.module[path].linked}
    subjects = _load("vulnerabilities.matching").subjects_in([program], lock.module)
    return {name: candidates[0] for name, candidates in subjects.items()}


def _match(advisory: Any, subjects: Any, platforms: Any) -> Any:
    as_lists = {name: [subject] for name, subject in subjects.items()}
    return (found for _, found in _load("vulnerabilities.matching").matches(advisory, as_lists, platforms))


def _scan_project(locked: Any, request: Any, context: Any) -> Any:
    return _load("stages.scan").of_project(locked, request, context, _planner())


def _scan_release(folder: Any, request: Any, context: Any) -> Any:
    return _load("stages.scan").of_release(folder, request, context, _planner())


def _gate(project: Any, tree: Any, platforms: Any, request: Any, context: Any) -> Any:
    return _load("stages.scan").as_verdicts(_scan(project.recipe, tree.lock, platforms, lambda: tree, request, context))


def _fix(locked: Any, request: Any, context: Any) -> Any:
    return _load("stages.scan.fix").raise_and_relock(locked, request, context, _planner())
