"""A release of Kubernetes, as the module proxy has it."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError, MachineError
from pipeline.go import failures, versions
from pipeline.go.command import Download, Go
from pipeline.project.recipe import KUBERNETES
from pipeline.upstream import scripts
from pipeline.upstream.scripts import Scripts

_OLDEST_LINE = (1, 35)
_NO_TIME = "0001-01-01T00:00:00Z"  # as Go writes it
_OWN_TAG = r"v1\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-(alpha|beta|rc)\.[0-9]+)?"


class Release(NamedTuple):
    version: str
    module: Download
    commit: str  # empty unless the proxy gives it
    committed: datetime
    scripts: Scripts


class _Tag(NamedTuple):
    version: str
    commit: str
    committed: datetime | None


def require_supported(version: str) -> None:
    own = re.match(_OWN_TAG, version)
    if not own:
        raise InputError(f"{version!r} is not a release of Kubernetes", hint="give it in full, as in v1.37.1")
    if own[0] != version:
        raise InputError(
            f"{version} is a vendor's build or one between releases, and not Kubernetes' own {own[0]}",
            hint="only Kubernetes' own releases can be reproduced; ask whoever built this one for their recipe",
        )
    if versions.line(version) < _OLDEST_LINE:
        raise InputError(f"{version} is too old to be reproduced", hint="Kubernetes 1.35 and later can be")


def fetch(version: str, go: Go, nowhere: Path) -> Release:
    module = go.download(nowhere, KUBERNETES, version)
    tags = _ask_proxy([version], go)
    if not tags or not tags[0].committed:
        hint = "the binaries hold that time; set GOPROXY to a proxy that gives it"
        raise MachineError(f"the module proxy does not say when Kubernetes {version} was committed", hint=hint)
    return Release(version, module, tags[0].commit, tags[0].committed, scripts.read(module.folder))


def versions_of(commit: str, committed: datetime, go: Go, nowhere: Path) -> list[str]:
    """The releases that may be this commit, for a binary that does not hold its version."""
    listed = go.run(nowhere, "list", "-m", "-versions", KUBERNETES).split()[1:]
    tags = _ask_proxy([version for version in listed if versions.line(version) >= _OLDEST_LINE], go)
    of_that_time = [tag for tag in tags if tag.committed == committed]
    return [tag.version for tag in of_that_time if tag.commit == commit] or [tag.version for tag in of_that_time]


def _ask_proxy(wanted: list[str], go: Go) -> list[_Tag]:
    """With an empty module cache: a build in any checkout of Kubernetes writes its own commit into the usual one."""
    queries = [f"{KUBERNETES}@{version}" for version in wanted]
    with go.cache.scratch() as scratch:
        env = {"GOMODCACHE": str(scratch / "modules")}
        answers = go.json(scratch, "list", "-m", "-e", "-json", *queries, env=env) if queries else []
    tags = []
    for answer in answers:
        if "Error" in answer:
            failures.raise_if_passing(answer["Error"]["Err"])
            continue
        time = datetime.fromisoformat(answer.get("Time", _NO_TIME))
        commit = answer.get("Origin", {}).get("Hash", "")
        tags.append(_Tag(answer["Version"], commit, time if time.year > 1 else None))
    return tags
