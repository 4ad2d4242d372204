"""Module versions, pseudo-versions and Go's own versions, ordered as Go orders them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

_NUMBER = r"0|[1-9][0-9]{0,200}"
_PRERELEASE_PART = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
PRERELEASE = rf"{_PRERELEASE_PART}(?:\.{_PRERELEASE_PART})*"
_BUILD = r"\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SEMVER = re.compile(rf"v({_NUMBER})(?:\.({_NUMBER})(?:\.({_NUMBER})(?:-({PRERELEASE}))?({_BUILD})?)?)?")
_PSEUDO_TAIL = re.compile(r"(?:(.*)\.0\.|(0\.))?([0-9]{14})-([0-9A-Za-z]+)")
_GO_VERSION = re.compile(rf"(?:go)?({_NUMBER})(?:\.({_NUMBER})(?:\.({_NUMBER})|([a-z]+)({_NUMBER})?)?)?(?:-.*)?")

_Key = tuple[int, int, int, bool, tuple[tuple[bool, int, str], ...]]


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    prerelease: str
    build: str

    def __str__(self) -> str:
        prerelease = f"-{self.prerelease}" if self.prerelease else ""
        return f"v{self.major}.{self.minor}.{self.patch}{prerelease}{self.build}"


def parse(version: str) -> Version | None:
    """Semantic versions with a leading `v`; `v1` and `v1.2` stand for `v1.0.0` and `v1.2.0`."""
    match = _SEMVER.fullmatch(version)
    if not match:
        return None
    return Version(int(match[1]), int(match[2] or 0), int(match[3] or 0), match[4] or "", match[5] or "")


def canonical(version: str) -> str | None:
    """The form that go.mod holds: all three numbers, and no build part but `+incompatible`."""
    parsed = parse(version)
    if not parsed:
        return None
    return str(parsed if parsed.build == "+incompatible" else parsed._replace(build=""))


def is_exact(query: str) -> bool:
    return canonical(query) == query


def order(version: str) -> _Key:
    """A sort key. What is not a version sorts first."""
    parsed = parse(version)
    if not parsed:
        return (-1, 0, 0, False, ())
    parts = parsed.prerelease.split(".") if parsed.prerelease else []
    tail = tuple((False, int(part), "") if part.isdecimal() else (True, 0, part) for part in parts)
    return (parsed.major, parsed.minor, parsed.patch, not parts, tail)


def is_newer(version: str, other: str) -> bool:
    return order(version) > order(other)


def line(version: str) -> tuple[int, int]:
    """Major and minor."""
    return order(version)[:2]


def is_prerelease(version: str) -> bool:
    return not order(version)[3]


def newest(candidates: Iterable[str]) -> str | None:
    """The highest release, or failing that the highest pre-release."""
    return max(candidates, key=lambda version: (not is_prerelease(version), order(version)), default=None)


class Pseudo(NamedTuple):
    """A version that names a commit. `base` is the tag before it, or ""; a part that makes no sense is None."""

    base: str | None
    time: datetime | None
    revision: str

    @property
    def is_zero(self) -> bool:
        """The placeholder that Go writes for a module which only a `replace` provides."""
        return (self.base, self.time, self.revision) == ("", datetime(1, 1, 1, tzinfo=UTC), "0" * 12)

    @property
    def fault(self) -> str | None:
        """Why no commit can have this version."""
        if self.time is None:
            return "its time is not a real one"
        if self.base is None:
            return "no tag can come before it"
        return None if re.fullmatch("[0-9a-f]{12}", self.revision) else "its commit is not 12 lower-case hex digits"


def parse_pseudo(version: str) -> Pseudo | None:
    parsed = parse(version)
    tail = _PSEUDO_TAIL.fullmatch(parsed.prerelease) if parsed else None
    if not parsed or not tail:
        return None
    prerelease, after_release, stamp, revision = tail.groups()
    base: str | None
    if prerelease:
        base = str(parsed._replace(prerelease=prerelease))
    elif after_release:
        base = str(parsed._replace(patch=parsed.patch - 1, prerelease="")) if parsed.patch else None
    elif parsed.minor or parsed.patch:
        return None
    else:
        base = None if parsed.build else ""
    return Pseudo(base, _parse_time(stamp), revision)


def _parse_time(stamp: str) -> datetime | None:
    day, clock = stamp[:8], stamp[8:]
    if clock >= "24":
        return None  # newer Pythons take 24:00 for midnight, and Go does not
    try:
        return datetime.fromisoformat(f"{day}T{clock}Z")
    except ValueError:
        return None


def make_pseudo(major: str, older: str, time: datetime, commit: str) -> str:
    """The pseudo-version of a commit, given the newest tag before it, or ""."""
    tail = f"{time.astimezone(UTC):%Y%m%d%H%M%S}-{commit[:12]}"
    base = parse(older)
    if not base:
        return f"{major or 'v0'}.0.0-{tail}"
    if base.prerelease:
        return str(base._replace(prerelease=f"{base.prerelease}.0.{tail}"))
    return str(base._replace(patch=base.patch + 1, prerelease=f"0.{tail}"))


def is_placeholder(version: str) -> bool:
    pseudo = parse_pseudo(version)
    return pseudo.is_zero if pseudo else version == "v0.0.0"


def go_order(version: str) -> tuple[int, int, int, str, int]:
    """A sort key for Go's versions, with or without `go`: since 1.21, 1.N < 1.Nrc1 < 1.N.0."""
    match = _GO_VERSION.fullmatch(version)
    if not match:
        return (-1, 0, 0, "", 0)
    major, minor, kind = int(match[1]), int(match[2] or 0), match[4] or ""
    is_old_release = not kind and (not match[2] or minor < 21)
    implied_patch = 0 if is_old_release else -1
    patch = int(match[3] or implied_patch)
    return (major, minor, patch, kind, int(match[5] or 0))
