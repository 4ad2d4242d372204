"""What `go build` would use beside go.mod and the source, and we do not. Each is refused or named."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from pipeline.core.context import Context
from pipeline.core.digests import Listing
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.go import modpath, versions
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile
from pipeline.go.settings import build_settings
from pipeline.project import ownvendor, workspace
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.lock import Lock, Module

_CODE_FLAGS = {
    "tags": "give a [[program]] `tags`",
    "ldflags": "give a [[program]] `variables` for each -X",
    "overlay": "put those files in the module, or in a [[patch]]",
    "modfile": "make that file the go.mod",
    **dict.fromkeys(("gcflags", "asmflags", "race", "msan", "asan", "cover", "pgo", "buildmode", "toolexec"), ""),
}


def judge(
    project: Project,
    lock: Lock,
    module: ModFile,
    vendored: Callable[[], Listing],
    context: Context,
    go: Callable[[], Go],
) -> Iterator[Finding]:
    """All but a go.work. `vendored` lists our vendor tree; it and `go` are called only if the project has its own."""
    yield from _own_vendor(project, vendored, context, go)
    yield from _settings(lock, build_settings(context.environ))
    yield from _profiles(project, lock)
    wanted = module.toolchain.removeprefix("go").partition("-")[0]
    if wanted not in ("", "default") and versions.go_order(wanted) > versions.go_order(lock.go.version):
        yield _not_used(f"go.mod's `toolchain {module.toolchain}`", "set `go` in the recipe")


def judge_offline(locked: Locked, vendored: Listing | None, environ: Mapping[str, str]) -> Iterator[Finding]:
    """What can be told with no Go and no modules. `vendored` is None if our tree has not been made here."""
    project, lock, source, _ = locked
    yield from workspace.judge(project, source.module, lock.source.vendored, environ)
    vendor = ownvendor.find(project.source, environ)
    if not vendor:
        return
    if vendored is None:
        yield Finding("own-vendor", "note", "vendor/ is not used, and was not checked for edits; `build` checks it")
        return
    # Only here is a difference sure to be an edit.
    alike = {path for path, module in lock.module.items() if vendor.origins.get(path) == _origin(path, module)}
    unpatched = {path for path in alike if not lock.patches_of(path)}
    edited = [name for name in ownvendor.departures(vendor, vendored) if modpath.owner(name, lock.module) in unpatched]
    if edited:
        yield ownvendor.refusal(vendor, edited)


def _origin(path: str, module: Module) -> str:
    return module.replace if module.is_local else "@".join(module.origin(path))


def stop_on_errors(findings: Iterable[Finding]) -> list[Finding]:
    """Returns the others."""
    others = list(findings)
    for finding in others:
        if finding.severity == "error":
            reason, _, remedy = finding.message.partition(". To ")
            raise InputError(reason, hint=f"to {remedy}")
    return others


def _own_vendor(
    project: Project, vendored: Callable[[], Listing], context: Context, go: Callable[[], Go]
) -> Iterator[Finding]:
    vendor = ownvendor.find(project.source, context.environ, context.cache.memo(project.source / "vendor"))
    differing = ownvendor.departures(vendor, vendored()) if vendor else []
    if not vendor or not differing:
        return
    # It also differs where it is of other versions, or lacks the recipe's patches. Neither is an edit.
    with context.cache.scratch() as nowhere:
        edited = ownvendor.edited(vendor, differing, go(), nowhere)
    if edited:
        yield ownvendor.refusal(vendor, edited)


def _settings(lock: Lock, settings: Mapping[str, str]) -> Iterator[Finding]:
    for flag in settings.get("GOFLAGS", "").split():
        name = flag.lstrip("-").partition("=")[0]
        if name in _CODE_FLAGS:
            yield _not_used(f"-{name} in GOFLAGS", _CODE_FLAGS[name])
    flags = lock.flags
    ours = {"GOEXPERIMENT": "", "GOFIPS140": flags.fips, "GOAMD64": flags.goamd64, "GOARM64": flags.goarm64}
    for name, value in (ours | {"GOPPC64": flags.goppc64}).items():
        if settings.get(name, value) != value:
            yield _not_used(f"{name}={settings[name]}", "set `fips` in the recipe" if name == "GOFIPS140" else "")


def _profiles(project: Project, lock: Lock) -> Iterator[Finding]:
    for program in lock.program.values():
        name = f"{program.package.removeprefix(lock.source.module)}/default.pgo".lstrip("/")
        if modpath.is_within(program.package, lock.source.module) and (project.source / name).is_file():
            yield _not_used(name, "")


def _not_used(what: str, remedy: str) -> Finding:
    message = f"{what} is not used, and `go build` would use it"
    return Finding("not-used", "warning", f"{message}; to carry it over, {remedy}" if remedy else message)
