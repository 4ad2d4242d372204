"""Turning a query (a tag, a prefix, `latest`, a branch or a commit) into a version, and checking the answer."""

import functools
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from pipeline.core.context import Context
from pipeline.core.errors import VerificationError
from pipeline.go import modfile, modpath, toolchain, versions
from pipeline.go.command import Go
from pipeline.go.proxy import Info, NeedsGoError, NotFoundError, Proxies


class Answer(msgspec.Struct, frozen=True):
    module: str
    query: str
    version: str
    time: datetime | None
    commit: str | None  # in full where the proxy gives it, else the 12 digits of a pseudo-version


def objection(module: str, query: str, info: Info) -> str | None:
    """Why an answer cannot be the right one for this query."""
    pseudo = versions.parse_pseudo(info.version)
    reported = info.origin.hash if info.origin else ""
    if not versions.is_exact(info.version) or not modpath.suits_path(module, info.version):
        return "that is not a version which this module can have"
    if versions.is_exact(query) and info.version not in (query, f"{query}+incompatible"):
        return "that is another version"
    if pseudo and pseudo.fault:
        return pseudo.fault
    if pseudo and info.time and pseudo.time != info.time.astimezone(UTC).replace(microsecond=0):
        true = versions.make_pseudo(info.version.partition(".")[0], pseudo.base or "", info.time, pseudo.revision)
        return f"its time is not that of the commit, whose version is {true}"
    if pseudo and reported and not reported.startswith(pseudo.revision):
        return f"its hash is not that of the commit, {reported}"
    if _is_other_commit(query, info) and not _may_be_a_branch(query, info):
        return f"that is another commit, {_commit_of(info)}"
    return None


def _commit_of(info: Info) -> str:
    pseudo = versions.parse_pseudo(info.version)
    return (info.origin.hash if info.origin else "") or (pseudo.revision if pseudo else "")


def _is_other_commit(query: str, info: Info) -> bool:
    commit = _commit_of(info)
    return bool(re.fullmatch("[0-9a-f]{7,64}", query)) and not (commit.startswith(query) or query.startswith(commit))


def _may_be_a_branch(query: str, info: Info) -> bool:
    """Go takes a branch or tag such as `20260101` before a commit that begins so. Not every proxy names the ref."""
    if info.origin and info.origin.ref.endswith(f"/{query}"):
        return True
    is_whole_hash = len(query) >= 40
    describes_a_commit = info.time is not None
    return describes_a_commit and not is_whole_hash


class Resolver:
    """Asks the proxies; what they must not or cannot answer goes to `go`."""

    def __init__(self, context: Context, go: Go | None = None) -> None:
        self._context = context
        self._proxies = Proxies(context.environ)
        self._go = go
        self.tags = functools.cache(self._tags)
        self.notices = functools.cache(self._notices)

    def resolve(self, module: str, query: str) -> Answer:
        asked = self._question_for(module, query)
        info = self._info(module, asked)
        if reason := objection(module, asked, info):
            raise VerificationError(
                f"the proxy answered {module}@{asked} with {info.version!r}, but {reason}",
                hint="do not trust this proxy for that module until its operator has looked into it",
            )
        if _is_other_commit(asked, info):
            self._context.events.warn(
                f"{module}@{asked} is taken for a branch or a tag: its commit is {_commit_of(info)}"
            )
        pseudo = versions.parse_pseudo(info.version)
        time, commit = (pseudo.time, pseudo.revision) if pseudo else (None, None)
        if info.time:
            time = info.time.astimezone(UTC)
        if info.origin and info.origin.hash:
            commit = info.origin.hash
        return Answer(module, query, info.version, time, commit)

    def _question_for(self, module: str, query: str) -> str:
        """`latest` and a prefix are answered from the list of tags. Only the proxy knows the rest."""
        if query == "latest":
            return self.newest(module) or query
        if not re.fullmatch(r"v[0-9]+(\.[0-9]+)?", query):
            return query
        newest = self.newest(module, query)
        if not newest:
            raise NotFoundError(f"{module} has no version that begins with {query}", hint="try `latest`")
        return newest

    def newest(self, module: str, prefix: str = "latest") -> str | None:
        """The best tag that is not retracted, of all or of those that begin with a prefix such as `v1.37`."""
        tags = self.tags(module)
        if prefix == "latest":
            tags = self._preferring_modules(module, tags)
        else:
            # To Go, v1.37.0-rc.1 comes before v1.37 and so does not match it.
            tags = [tag for tag in tags if tag.startswith(f"{prefix}.") and not versions.is_newer(prefix, tag)]
        return versions.newest(tag for tag in tags if not self.notices(module).retraction(tag))

    def _preferring_modules(self, module: str, tags: list[str]) -> list[str]:
        """Once a module has a real go.mod, Go passes over its `+incompatible` tags."""
        compatible = [tag for tag in tags if not tag.endswith("+incompatible")]
        if compatible and compatible != tags:
            newest = self.go_mod(module, compatible[-1])
            return compatible if newest != modfile.ModFile(module=newest.module) else tags
        return tags

    def _notices(self, module: str) -> modfile.ModFile:
        """The go.mod that speaks for the module on retractions and deprecation: its latest version's."""
        tags = self._preferring_modules(module, self.tags(module))
        return self.go_mod(module, versions.newest(tags) or self._info(module, "latest").version)

    def _tags(self, module: str) -> list[str]:
        try:
            return self._proxies.list_versions(module)
        except NeedsGoError as reason:
            tags: list[str] = self._ask_go(reason, "list", "-m", "-versions", "-retracted", module).get("Versions", [])
            return tags

    def _info(self, module: str, query: str) -> Info:
        try:
            return self._proxies.info(module, query)
        except NeedsGoError as reason:
            return msgspec.convert(self._ask_go(reason, "list", "-m", f"{module}@{query}"), Info)

    def go_mod(self, module: str, version: str) -> modfile.ModFile:
        try:
            return self._proxies.go_mod(module, version)
        except NeedsGoError as reason:
            found = self._ask_go(reason, "list", "-m", f"{module}@{version}").get("GoMod")
            return modfile.read(Path(found), dependency=True) if found else modfile.ModFile(module=module)

    def _ask_go(self, reason: NeedsGoError, *arguments: str) -> dict[str, Any]:
        go = self._go or toolchain.any_installed(self._context)
        if not go:
            raise reason
        with self._context.cache.scratch() as nowhere:
            return go.json(nowhere, *arguments[:-1], "-json", arguments[-1])[0]
