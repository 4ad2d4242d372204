"""What a binary says of itself, read without running it. A claim only chooses what is built."""

import contextlib
import re
from collections.abc import Iterator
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
_ASK_THE_MAKER = "only Kubernetes' own binaries can be reproduced; ask whoever built this one for their recipe"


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
        raise InputError(f"{path.name} is larger than {limits.human_size(limits.BINARY_BYTES)}", hint=_ASK_THE_MAKER)
    with elf.opened(path) as binary:
        info = buildinfo.parse(binary)
        constants = binary.read(".rodata", limits.BINARY_BYTES)
    version = _version(info, constants)
    if objection := next(_objections(info, version), None):
        is_ours = parse_build_id(info.build_id)
        hint = "schedforge built it; use `schedforge verify --rebuild` on its release" if is_ours else _ASK_THE_MAKER
        raise InputError(f"{path.name} {objection}", hint=hint)
    committed = datetime.fromisoformat(info.settings["vcs.time"])
    return Claims(
        package=info.package,
        version=version,
        platform=_platform(info),
        go=info.go,
        commit=info.settings["vcs.revision"],
        committed=committed,
        date=min((date for date in _dates(constants) if date >= committed), default=None),
        build_id=info.build_id,
    )


def _objections(info: BuildInfo, version: str | None) -> Iterator[str]:
    """In words that follow the file's name."""
    named = f" ({version})" if version else ""
    if not modpath.is_within(info.package, "k8s.io"):
        yield f"is the program {info.package}{named}, which is not one of Kubernetes'"
    if info.settings.get("CGO_ENABLED") != "0":
        yield f"was built with cgo{named}, so its bytes depend on a C compiler"
    if _platform(info) not in PLATFORMS:
        yield f"is for {_platform(info)}, and not for one of {', '.join(PLATFORMS)}"
    if not re.fullmatch(GO_RELEASE, info.go):
        yield f"was built by Go {info.go}, which is not an official release"
    has_time = list(_dates(f"{info.settings.get('vcs.time')}\0".encode()))
    if not re.fullmatch(COMMIT, info.settings.get("vcs.revision", "")) or not has_time:
        yield f"is a vendor's build{named}: unlike Kubernetes' own, it was not built in a git checkout"
    if info.settings.get("vcs.modified") != "false":
        yield f"is a vendor's build{named}: it was built from a modified checkout"


def _platform(info: BuildInfo) -> str:
    return f"{info.settings.get('GOOS')}/{info.settings.get('GOARCH')}"


def _version(info: BuildInfo, constants: bytes) -> str | None:
    """A vendor may build a tag of Kubernetes' own, and add its name only to the stamp."""
    stamped = [stamp.decode() for stamp in _VERSION_STAMP.findall(constants)]
    module = info.modules.get(KUBERNETES)
    if module:
        return next((stamp for stamp in stamped if stamp.startswith(module.version)), module.version)
    return max(stamped, key=stamped.count, default=None)


def _dates(constants: bytes) -> Iterator[datetime]:
    for text in _DATE_STAMP.findall(constants):
        with contextlib.suppress(ValueError):
            yield datetime.fromisoformat(text.decode())
