"""What is to be reproduced: from a file's claims, or from PROGRAM@VERSION and the options."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pipeline.building.compiling import native_platform
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError, VerificationError
from pipeline.project.recipe import normalise_query
from pipeline.upstream import claims, release
from pipeline.upstream.build import stamp_of
from pipeline.upstream.claims import Claims


class Subject(NamedTuple):
    program: str
    version: str | None  # None until it is found by the time of its commit
    platform: str
    commit: str | None
    date: datetime | None
    sha256: str | None  # to compare with
    file: Path | None = None
    claims: Claims | None = None

    def __str__(self) -> str:
        facts = [f"{self.program} {self.version} for {self.platform}"]
        facts += [f"Go {self.claims.go}"] if self.claims else []
        facts += [f"commit {self.commit}"] if self.commit else []
        facts += [f"built {stamp_of(self.date)}"] if self.date else []
        return ", ".join(facts)


def names_a_program(name: str) -> bool:
    """As PROGRAM@VERSION. A file of that name comes first."""
    return bool(re.fullmatch(r"[\w.-]+@[^/]*", name)) and not Path(name).exists()


def of_file(path: Path, sha256: str | None, commit: str | None) -> Subject:
    """It must have the digest and the commit that are given."""
    if not path.is_file():
        hint = "name a binary that Kubernetes published, or a program and a release: kube-scheduler@v1.37.1"
        raise InputError(f"{path} is not a file", hint=hint)
    said = claims.read(path)
    digest = hash_file(path)
    if sha256 and _digest(sha256) != digest:
        hint = "this is not the file that the digest was published for; download it again"
        raise VerificationError(f"{path.name} has sha256:{digest}, and not the one that was given", hint=hint)
    if commit and _hexadecimal(commit, 40, "a whole commit") != said.commit:
        hint = "this file is not of the release that you mean"
        raise VerificationError(
            f"{path.name} claims the commit {said.commit}, and not the one that was given", hint=hint
        )
    if said.version:
        release.require_supported(said.version)
    return Subject(said.program, said.version, said.platform, said.commit, said.date, digest, path, said)


def of_name(name: str, platform: str | None, commit: str | None, date: str | None, sha256: str | None) -> Subject:
    program, _, version = name.partition("@")
    version = normalise_query(version)
    release.require_supported(version)
    return Subject(
        program=program,
        version=version,
        platform=platform or native_platform(),
        commit=commit and _hexadecimal(commit, 40, "a whole commit"),
        date=_date(date) if date else None,
        sha256=sha256 and _digest(sha256),
    )


def _digest(text: str) -> str:
    return _hexadecimal(text.strip().lower().removeprefix("sha256:"), 64, "a SHA-256 digest")


def _hexadecimal(text: str, digits: int, what: str) -> str:
    if not re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", text.strip()):
        raise InputError(f"{text!r} is not {what}", hint=f"give all {digits} hexadecimal digits")
    return text.strip().lower()


def _date(text: str) -> datetime:
    hint = "give it as the binary's `--version=raw` does: 2026-09-23T17:06:23Z"
    try:
        date = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise InputError(f"{text!r} is not a date", hint=hint) from None
    if not date.tzinfo or date.microsecond or not 2000 <= date.year < 2100:
        raise InputError(f"{text!r} is not a second of this century with its time zone", hint=hint)
    return date
