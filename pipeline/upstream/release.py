"""A release of Kubernetes, as the module proxy has it."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.go import versions
from pipeline.go.command import Download, Go
from pipeline.project.recipe import KUBERNETES
from pipeline.upstream import scripts
from pipeline.upstream.scripts import Scripts

_OLDEST_LINE = (1, 35)
_OWN_TAG = r"v1\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-(alpha|beta|rc)\.[0-9]+)?"


class Release(NamedTuple):
    version: str
    module: Download  # its commit is empty unless the proxy gives it
    scripts: Scripts

    @property
    def committed(self) -> datetime:
        return datetime.fromisoformat(self.module.time)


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
    if not module.time:
        hint = "the binaries hold that time; set GOPROXY to a proxy that gives it"
        raise InputError(f"the module proxy does not say when Kubernetes {version} was committed", hint=hint)
    return Release(version, module, scripts.read(module.folder))


def committed_at(time: datetime, go: Go, nowhere: Path) -> str | None:
    """The release whose commit has this time, for a binary that does not hold its version."""
    tags = go.run(nowhere, "list", "-m", "-versions", KUBERNETES).split()[1:]
    recent = [f"{KUBERNETES}@{tag}" for tag in tags if versions.line(tag) >= _OLDEST_LINE]
    answers = go.json(nowhere, "list", "-m", "-e", "-json", *recent) if recent else []
    times = {datetime.fromisoformat(answer["Time"]): answer["Version"] for answer in answers if "Time" in answer}
    return times.get(time)
