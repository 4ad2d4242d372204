"""Kubernetes' repository, put together again from the modules that it is published as."""

import shutil
from pathlib import Path

from pipeline.core import files
from pipeline.core.digests import hash_tree
from pipeline.core.errors import InputError, VerificationError
from pipeline.go import dirhash, workfile
from pipeline.go.command import Go
from pipeline.kubernetes import staging
from pipeline.project.recipe import KUBERNETES
from pipeline.upstream.release import Release
from pipeline.upstream.scripts import STAGING

_EDITED_CACHE = "Go's module cache was edited; run `go clean -modcache`, or set GOMODCACHE to an empty folder"


def assemble(release: Release, root: Path, go: Go) -> list[str]:
    """Makes `root`, with vendor/, and returns its own modules.

    Go checks a module only as it arrives, so each is checked here again.
    """
    _copy_checked(release.module.folder, root, f"{KUBERNETES}@{release.version}", release.module.h1)
    version = staging.version_for(release.version)
    modules = _staging_modules(root)
    wanted = [f"{module}@{version}" for module in modules]
    for download in go.json(root.parent, "mod", "download", "-json", "--", *wanted):
        module = download["Path"]
        _copy_checked(Path(download["Dir"]), root / STAGING / module, f"{module}@{version}", download["Sum"])
    go.run(root, "work", "vendor", env=settings(root))
    try:
        go.run(root, "mod", "verify", env=settings(root))
    except InputError as error:
        raise VerificationError(
            "a dependency is not as it was published", hint=_EDITED_CACHE, detail=error.detail
        ) from None
    # Go stamps the commit only where it sees a repository. It has a file, since a sandbox may be sent no bare folder.
    (root / ".git").mkdir()
    (root / ".git/HEAD").touch()
    return [KUBERNETES, *modules]


def settings(root: Path | str) -> dict[str, str]:
    return {"GOWORK": f"{root}/go.work"}


def _staging_modules(root: Path) -> list[str]:
    parent = (root / STAGING).resolve()
    used = workfile.read(root / "go.work").uses
    return [folder.relative_to(parent).as_posix() for folder in used if folder.is_relative_to(parent)]


def _copy_checked(source: Path, target: Path, module: str, h1: str) -> None:
    """The copy can be written, as the module cache cannot."""
    for name, _ in files.walk(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    if dirhash.h1(hash_tree(target), f"{module}/") != h1:
        raise VerificationError(f"{source} is not {module} as it was published", hint=_EDITED_CACHE)
