"""Go's vulnerability advisories, in the OSV format, and which versions they affect."""

import re
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from pipeline.core.documents import parse_json
from pipeline.core.errors import InputError
from pipeline.go import versions

TOOLCHAIN = "toolchain"

_HINT = "get the vulnerability database again"


class _Event(Struct):
    introduced: str = ""
    fixed: str = ""

    @property
    def version(self) -> str:
        return _with_v(self.introduced or self.fixed)


class _Range(Struct):
    type: str
    events: list[_Event] = []


class _Package(Struct):
    name: str


class _Import(Struct):
    goos: list[str] = []
    goarch: list[str] = []

    def concerns(self, platform: str) -> bool:
        """An empty list stands for every system, or every architecture."""
        system, architecture = platform.split("/")
        return (not self.goos or system in self.goos) and (not self.goarch or architecture in self.goarch)


class _Specific(Struct):
    imports: list[_Import] = []


class _Affected(Struct):
    package: _Package
    ranges: list[_Range] = []
    ecosystem_specific: _Specific | None = None

    def spans(self) -> Iterator[tuple[str, str | None]]:
        """From `introduced` up to `fixed`. "" is before every version; None is still open."""
        ranges = [entry for entry in self.ranges if entry.type == "SEMVER"]
        if not ranges or not all(entry.events for entry in ranges):
            yield "", None
        for entry in ranges:
            start = None
            for event in sorted(entry.events, key=lambda event: versions.order(event.version)):
                if event.introduced and start is None:
                    start = _with_v(event.introduced)
                elif event.fixed and start is not None:
                    yield start, _with_v(event.fixed)
                    start = None
            if start is not None:
                yield start, None

    def concerns(self, platform: str) -> bool:
        imports = self.ecosystem_specific.imports if self.ecosystem_specific else []
        return not imports or any(entry.concerns(platform) for entry in imports)


class Advisory(Struct):
    id: str
    modified: datetime
    schema_version: str = "1.0.0"
    withdrawn: datetime | None = None
    aliases: list[str] = []
    summary: str = ""
    affected: list[_Affected] = []

    @property
    def names(self) -> set[str]:
        return {name.upper() for name in (self.id, *self.aliases)}

    @property
    def modules(self) -> set[str]:
        return {entry.package.name for entry in self.affected}

    def concerns(self, module: str, platform: str) -> bool:
        return any(entry.concerns(platform) for entry in self.affected if entry.package.name == module)

    def fixes(self, module: str, version: str) -> list[str | None]:
        """For each span that holds this version, the version that ends it. Empty if the version is not affected."""
        spans = (span for entry in self.affected if entry.package.name == module for span in entry.spans())
        begun = (end for start, end in spans if not versions.is_newer(start, version))
        return [end for end in begun if not end or versions.is_newer(end, version)]

    def lowest_fix(self, module: str, version: str) -> str | None:
        """The lowest version from this one on that is not affected."""
        while ends := self.fixes(module, version):
            if None in ends:
                return None
            version = max(filter(None, ends), key=versions.order)
        return version


def parse(data: bytes, name: str) -> Advisory:
    advisory = parse_json(data, Advisory, name, _HINT)
    if advisory.schema_version.partition(".")[0] != "1":
        raise InputError(f"{name} has the unknown schema version {advisory.schema_version}", hint="upgrade schedforge")
    if not is_id(advisory.id):
        raise InputError(f"{name} has the malformed id {advisory.id!r}", hint=_HINT)
    return advisory


def is_id(text: str) -> bool:
    return re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", text) is not None


def stdlib_version(go: str) -> str:
    """1.26.8 is v1.26.8, and 1.27rc1 is v1.27.0-rc.1."""
    return "v" + re.sub(r"rc(?=[0-9])", ".0-rc.", go)


def go_version(stdlib: str) -> str:
    """The first Go release at or after a version of `stdlib`, such as v1.27.0-0."""
    return re.sub(r"\.0-rc\.", "rc", stdlib.removeprefix("v")).partition("-")[0]


def _with_v(version: str) -> str:
    return "" if version == "0" else f"v{version.removeprefix('v')}"
