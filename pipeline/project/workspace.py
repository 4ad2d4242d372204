"""Whether a go.work makes `go build` build other code than go.mod alone does. A build here never uses one."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import modfile, modpath, toolchain, versions, workfile
from pipeline.go.command import Go
from pipeline.go.modfile import ModFile, Replacement
from pipeline.go.workfile import WorkFile
from pipeline.project.layout import Project
from pipeline.project.source import Source


class Effect(NamedTuple):
    what: str  # in words that follow "go.work"
    edit: str  # the option of `go mod edit` that gives go.mod the same effect


def judge(
    project: Project, module: ModFile, imports: set[str], environ: Mapping[str, str], go: Go | None = None
) -> Iterator[Finding]:
    """The project's own go.work is an error if it has an effect. One above the project is someone's own affair.

    Only with `go` is it seen what the dependencies of the workspace's other modules raise.
    """
    path = workfile.find(project.source, environ)
    if not path:
        return
    source = project.source.resolve()
    is_own = path.resolve().is_relative_to(project.root.resolve())
    name = os.path.relpath(path, project.root)
    try:
        work = workfile.read(path)
        effects = list(dict.fromkeys(_effects(work, source, module, imports))) if source in work.uses else []
        if go and source in work.uses and not effects:
            effects = list(_raised_by_dependencies(work, module, go))
    except InputError as error:
        yield Finding("not-used", "warning", f"{name} is not used, and Go cannot read it: {error.reason}")
        return
    hidden = [key for key in module.godebug.keys() - work.settings.godebug.keys() if key != "default"]
    if hidden and source in work.uses:
        message = f"go.mod's `godebug` for {listed(sorted(hidden))} is used, which {name} hides from `go build`"
        yield Finding("go-work", "warning", message)
    if not effects:
        yield Finding("not-used", "note", f"{name} is not used; it selects no other code than go.mod does")
        return
    edits = shlex.join(effect.edit for effect in effects)
    message = (
        f"{name} is not used, and `go build` would use it: it {listed(effect.what for effect in effects)}. "
        f"To carry that over, run `go mod edit {edits}` and lock; to build without it, set GOWORK=off"
    )
    yield Finding("go-work", "error" if is_own else "warning", message)


def _raised_by_dependencies(work: WorkFile, module: ModFile, go: Go) -> Iterator[Effect]:
    """Go is asked about a copy of go.work, since it writes a go.work.sum beside the one that it reads."""
    required = {path: version for path, version in module.required().items() if not module.replacement(path, version)}
    if len(work.uses) == 1 or not required:
        return
    with go.cache.scratch() as scratch:
        uses = "".join(f"use {json.dumps(str(folder))}\n" for folder in work.uses)
        (scratch / "go.work").write_text(f"go {toolchain.installed_version(go.root)}\n{uses}")
        selected = go.json(scratch, "list", "-m", "-e", "-json", *required, env={"GOWORK": str(scratch / "go.work")})
    for path, version in ((entry["Path"], entry.get("Version")) for entry in selected):
        if version and versions.is_newer(version, required[path]):
            yield Effect(f"raises {path} to {version}", f"-require={path}@{version}")


def _imported_modules(imports: set[str], others: Mapping[Path, ModFile]) -> set[str]:
    """The workspace's other modules that these packages are in, or lead to."""
    sources = {other.module: Source(folder, other, is_built=False) for folder, other in others.items()}
    reached: set[str] = set()
    pending = set(imports)
    while pending:
        package = pending.pop()
        reached.add(package)
        if owner := modpath.owner(package, sources):
            pending |= sources[owner].add([package], "go.work").imports.keys() - reached
    return {modpath.owner(package, sources) or "" for package in reached}


def _effects(work: WorkFile, source: Path, module: ModFile, imports: set[str]) -> Iterator[Effect]:
    others = {folder: modfile.read(folder / "go.mod") for folder in work.uses if folder != source}
    required = module.required()
    local = {other.module: folder for folder, other in others.items()}
    imported = _imported_modules(imports, others)

    # What stands in for each module in the workspace: a used folder, or else go.work's `replace`, or a module's.
    targets = {path: str(folder) for path, folder in local.items() if path in required or path in imported}
    for folder, declaring in [(work.path.parent, work.settings), *others.items()]:
        for path, version in required.items():
            if replacement := declaring.replacement(path, version):
                targets.setdefault(path, _target(replacement, folder))
    for path, target in targets.items():
        own = module.replacement(path, required.get(path, ""))
        if not own or _target(own, source) != target:
            written = _as_written(target, source)
            yield Effect(f"takes {path} from {written}", f"-replace={path}={written}")

    for other in others.values():
        for path, version in other.required().items():
            is_fixed = path in targets or module.replacement(path, version)
            if path in required and not is_fixed and versions.is_newer(version, required[path]):
                yield Effect(f"raises {path} to {version}", f"-require={path}@{version}")

    for key, value in work.settings.godebug.items():
        if module.godebug.get(key) != value:
            yield Effect(f"sets the GODEBUG default {key}={value}", f"-godebug={key}={value}")


def _target(replacement: Replacement, folder: Path) -> str:
    """An absolute folder, or MODULE@VERSION."""
    if replacement.is_local:
        return str((folder / replacement.new).resolve())
    return f"{replacement.new}@{replacement.new_version}"


def _as_written(target: str, source: Path) -> str:
    if not target.startswith("/"):
        return target
    relative = os.path.relpath(target, source)
    return relative if relative.startswith("..") else f"./{relative}"
