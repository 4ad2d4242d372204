"""What a binary says of itself, read without running it. A claim only chooses what is built."""

import re
from datetime import datetime
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from pipeline.core import limits
from pipeline.core.errors import InputError
from pipeline.go import buildinfo, elf, modpath
from pipeline.go.buildinfo import BuildInfo
from pipeline.go.compiler import PLATFORMS
from pipeline.project.recipe import GO_RELEASE, KUBERNETES
from pipeline.project.tree import parse_build_id

COMMIT = "[0-9a-f]{40}"

# The linker ends each value that it is given with a zero byte, as the compiler does not.
_VERSION_STAMP = re.compile(rb"(v1\.[0-9]{2,3}\.[0-9]{1,3}(?:[-+][\w.+-]{1,80})?)\0")
_DATE_STAMP = re.compile(rb"(20[0-9]{2}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z)\0")


class Claims(NamedTuple):
    package: str
    version: str | None  # a program of a staging module holds none, unless it is stamped with one
    platform: str
    go: str
    commit: str
    committed: datetime
    date: datetime | None  # of the build, if the program is stamped with it
    build_id: str

    @property
    def program(self) -> str:
        return basename(self.package)


def read(path: Path) -> Claims:
    """Refuses a file that plainly is not one of Kubernetes' own."""
    if path.stat().st_size > limits.BINARY_BYTES:
        raise InputError(f"{path.name} is larger than {limits.human_size(limits.BINARY_BYTES)}", hint="name a binary")
    with elf.opened(path) as binary:
        info = buildinfo.parse(binary)
        constants = binary.read(".rodata", limits.BINARY_BYTES)
    version = _version(info, constants)
    committed = _date(info.settings.get("vcs.time", ""))
    objection = _objection(info, version)
    if objection or not committed:
        raise InputError(f"{path.name} {objection or 'does not say when it was committed'}", hint=_hint(info))
    dates = (_date(stamp.decode()) for stamp in _DATE_STAMP.findall(constants))
    return Claims(
        package=info.package,
        version=version,
        platform=_platform(info),
        go=info.go,
        commit=info.settings["vcs.revision"],
        committed=committed,
        date=min((date for date in dates if date and date >= committed), default=None),
        build_id=info.build_id,
    )


def _objection(info: BuildInfo, version: str | None) -> str | None:
    """In words that follow the file's name."""
    named = f" ({version})" if version else ""
    if not modpath.is_within(info.package, "k8s.io"):
        return f"is the program {info.package}{named}, which is not one of Kubernetes'"
    if info.settings.get("CGO_ENABLED") != "0":
        return f"was built with cgo{named}, so its bytes depend on a C compiler"
    if _platform(info) not in PLATFORMS:
        return f"is for {_platform(info)}, and not for one of {', '.join(PLATFORMS)}"
    if not re.fullmatch(GO_RELEASE, info.go):
        return f"was built by Go {info.go}, which is not an official release"
    if not re.fullmatch(COMMIT, info.settings.get("vcs.revision", "")):
        return f"is a vendor's build{named}: unlike Kubernetes' own, it was not built in a git checkout"
    if info.settings.get("vcs.modified") != "false":
        return f"is a vendor's build{named}: it was built from a modified checkout"
    return None


def _hint(info: BuildInfo) -> str:
    if parse_build_id(info.build_id):
        return "schedforge built it; use `schedforge verify --rebuild` on its release"
    return "only what Kubernetes itself builds without cgo can be reproduced; check this one by its publisher's digest"


def _platform(info: BuildInfo) -> str:
    return f"{info.settings.get('GOOS')}/{info.settings.get('GOARCH')}"


def _version(info: BuildInfo, constants: bytes) -> str | None:
    """A vendor may build a tag of Kubernetes' own, and add its name only to the stamp."""
    stamped = [stamp.decode() for stamp in _VERSION_STAMP.findall(constants)]
    module = info.modules.get(KUBERNETES)
    if module:
        return next((stamp for stamp in stamped if stamp.startswith(module.version)), module.version)
    return max(stamped, key=stamped.count, default=None)


def _date(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return None
