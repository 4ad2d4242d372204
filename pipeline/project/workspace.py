"""Whether a go.work makes `go build` build other code than go.mod alone does. A build here never uses one."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import modfile, modpath, versions, workfile
from pipeline.go.modfile import ModFile, Replacement
from pipeline.go.workfile import WorkFile
from pipeline.project.layout import Project


class Effect(NamedTuple):
    what: str  # in words that follow "go.work"
    edit: str  # the option of `go mod edit` that gives go.mod the same effect


def judge(project: Project, module: ModFile, imports: set[str], environ: Mapping[str, str]) -> Iterator[Finding]:
    """The project's own go.work is an error if it has an effect. One above the project is someone's own affair."""
    path = workfile.find(project.source, environ)
    if not path:
        return
    is_own = path.resolve().is_relative_to(project.root.resolve())
    name = os.path.relpath(path, project.root)
    try:
        effects = list(dict.fromkeys(_effects(workfile.read(path), project.source.resolve(), module, imports)))
    except InputError as error:
        yield Finding("not-used", "warning", f"{name} is not used, and Go cannot read it: {error.reason}")
        return
    if not effects:
        yield Finding("not-used", "note", f"{name} is not used; it selects no other code than go.mod does")
        return
    edits = shlex.join(effect.edit for effect in effects)
    message = (
        f"{name} is not used, and `go build` would use it: it {listed(effect.what for effect in effects)}. "
        f"To carry that over, run `go mod edit {edits}` and lock; to build without it, set GOWORK=off"
    )
    yield Finding("go-work", "error" if is_own else "warning", message)


def _effects(work: WorkFile, source: Path, module: ModFile, imports: set[str]) -> Iterator[Effect]:
    if source not in work.uses:
        return
    others = {folder: modfile.read(folder / "go.mod") for folder in work.uses if folder != source}
    required = module.required()
    local = {other.module: folder for folder, other in others.items()}
    imported = {modpath.owner(package, {*required, *local}) for package in imports}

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
