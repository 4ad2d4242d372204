"""From the recipe's queries to exact versions. An answer stays as it was locked until it is asked to move."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.text import redact
from pipeline.go import failures, modfile, modpath, versions
from pipeline.go.command import Download, Go
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import staging
from pipeline.project.lock import Lock, Query
from pipeline.project.recipe import KUBERNETES, Plugin, Program, Recipe

if TYPE_CHECKING:
    from pipeline.go.query import Resolver


class Release(NamedTuple):
    """A Kubernetes release, as its own go.mod describes it."""

    version: str
    download: Download
    go_mod: ModFile
    staging: tuple[str, ...]


class Pins:
    """`upgrade` is None to move nothing, empty to ask every query again, or else the modules to move."""

    def __init__(
        self,
        go: Go,
        nowhere: Path,
        previous: Lock | None,
        upgrade: Collection[str] | None,
        context: Context,
        *,
        allow_downgrade: bool = False,
    ) -> None:
        self._go = go
        self._nowhere = nowhere
        self._context = context
        self._upgrade = upgrade
        self._allows_downgrade = allow_downgrade
        self._locked = previous.query if previous else {}
        self.queries: dict[str, Query] = {}
        self.release: Release | None = None

    @cached_property
    def _resolver(self) -> "Resolver":
        from pipeline.go.query import Resolver

        return Resolver(self._context, self._go)

    def read(self, recipe: Recipe, module: ModFile) -> None:
        if recipe.kubernetes:
            self.release = self._release(recipe.kubernetes)
        if recipe.konnectivity:
            self._pin(staging.KONNECTIVITY_CLIENT, recipe.konnectivity)
            # The parent requires an older client behind a `replace` of its own, so both are pinned.
            if any(modpath.is_within(program.package, staging.KONNECTIVITY) for program in recipe.program):
                self._pin(staging.KONNECTIVITY, recipe.konnectivity)
        for path, requirement in recipe.require.items():
            self._pin(path, requirement.version)
        entries: list[Plugin | Program] = [*recipe.plugin, *recipe.program]
        for entry in entries:
            if entry.version:
                self._pin(self._module_of(entry.package, entry.version, module), entry.version)

    def version(self, path: str) -> str | None:
        """The version that the recipe gives a module, if it gives one."""
        if self.release and path in self.release.staging and path not in self.queries:
            if not versions.parse_pseudo(self.release.version):
                return staging.version_for(self.release.version)
            self._pin(path, self.queries[KUBERNETES].query, moves_with=KUBERNETES)
        return self.queries[path].version if path in self.queries else None

    def dropped(self) -> set[str]:
        """What the recipe pinned last time, and no longer does."""
        staging_modules = self.release.staging if self.release else ()
        return self._locked.keys() - self.queries.keys() - set(staging_modules)

    def raised(self, required: Collection[str]) -> dict[str, str]:
        """The latest version of each module that was named for upgrade, and that the recipe leaves free."""
        found = {}
        for path in self._upgrade or ():
            if path not in required and path not in self.queries:
                raise InputError(f"{path} is not a module of this project", hint="`schedforge outdated` lists them")
            if self.version(path) is None:
                found[path] = self._resolver.resolve(path, "latest").version
            elif path not in self.queries or versions.is_exact(self.queries[path].query):
                self._context.events.warn(f"{path} stays where the recipe puts it; change the recipe to move it")
        return found

    def _pin(self, path: str, query: str, moves_with: str | None = None) -> None:
        if path in self.queries and self.queries[path].query != query:
            reason = f"the recipe pins {path} twice: at {self.queries[path].query} and at {query}"
            raise InputError(reason, hint="keep one of the two")
        locked = self._locked.get(path)
        if versions.is_exact(query):
            version = _exact_version(path, query)
        elif locked and locked.query == query and not self._is_upgraded(moves_with or path):
            version = locked.version
        elif locked and locked.query == query:
            version = self._ask_again(path, locked)
        else:
            version = self._resolver.resolve(path, query).version
        self.queries[path] = Query(query, version)

    def _ask_again(self, path: str, locked: Query) -> str:
        """A proxy may answer for a branch from an old cache, or lack the newest tag."""
        answer = self._resolver.resolve(path, locked.query).version
        if self._allows_downgrade or not _is_behind(answer, locked.version):
            return answer
        self._context.events.warn(
            f"{path} stays at {locked.version}: the proxy now answers {locked.query} with the older {answer}; "
            "--allow-downgrade takes that"
        )
        return locked.version

    @property
    def only_moves_forward(self) -> bool:
        return self._upgrade is not None and not self._allows_downgrade

    def _is_upgraded(self, path: str) -> bool:
        if self._upgrade is None:
            return False
        return not self._upgrade or path in self._upgrade

    def _release(self, query: str) -> Release:
        if versions.parse_pseudo(query):
            reason = "a pseudo-version of Kubernetes does not say which commits of its staging modules go with it"
            raise InputError(reason, hint='name its branch, as in kubernetes = "release-1.37"')
        self._pin(KUBERNETES, query)
        version = self.queries[KUBERNETES].version
        download = self._go.download(self._nowhere, KUBERNETES, version)
        go_mod = modfile.read(download.go_mod)
        return Release(version, download, go_mod, staging.modules_of(go_mod))

    def _module_of(self, package: str, query: str, module: ModFile) -> str:
        known = modpath.owner(package, {module.module, *self.queries, *self._locked})
        if known == module.module:
            raise InputError(f"{package} is in your own module, so it takes no `version`", hint="remove that key")
        if known:
            return known
        parts = package.split("/")
        prefixes = ("/".join(parts[:length]) for length in range(len(parts), 0, -1))
        asked = [f"{prefix}@{query}" for prefix in prefixes if modpath.is_module_path(prefix)]
        answers = self._go.json(self._nowhere, "list", "-m", "-e", "-json", *asked) if asked else []
        found = [answer["Path"] for answer in answers if "Error" not in answer]
        for answer in answers:
            # The module is the longest prefix that exists, so a failure for a longer one leaves that open.
            if "Error" in answer and len(answer["Path"]) > max(map(len, found), default=0):
                failures.raise_if_passing(answer["Error"]["Err"])
        if not found:
            raise InputError(
                f"no module holds the package {package} at {query}",
                hint="check the package's path and its `version`",
                detail=redact("\n".join(answer["Error"]["Err"] for answer in answers)),
            )
        return str(max(found, key=len))


def _is_behind(version: str, locked: str) -> bool:
    """Lower as Go orders versions, or an earlier commit."""
    commit, locked_commit = versions.parse_pseudo(version), versions.parse_pseudo(locked)
    if commit and locked_commit and commit.time and locked_commit.time and commit.time < locked_commit.time:
        return True
    return versions.is_newer(locked, version)


def _exact_version(path: str, query: str) -> str:
    """A v2 or later of a module whose path does not say so is written with `+incompatible`."""
    for version in (query, f"{query}+incompatible"):
        if modpath.suits_path(path, version):
            return version
    raise InputError(f"{path} cannot have the version {query}", hint="the path and major version must agree")
