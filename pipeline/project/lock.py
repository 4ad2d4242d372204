"""The lock, lockfiles/schedforge.lock: what the recipe means. With the source, it decides every byte of a binary.

A lock may come from a stranger's release, so all that reaches a command line or a file name is matched to a pattern.
The `seal` table holds a digest of each other table. It shows an edit or a bad merge; it is no signature.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pipeline.core import documents, limits
from pipeline.core.digests import digest_of
from pipeline.core.errors import InputError, MachineError
from pipeline.core.text import refuse_merge_markers
from pipeline.go import dirhash, modpath, versions
from pipeline.go.compiler import Flags
from pipeline.go.toolchain import Pin
from pipeline.project import recipe

FORMAT = 1
FILE_NAME = "schedforge.lock"
EPOCH = "1970-01-01T00:00:00Z"

_HEADER = "# Written by `schedforge lock`. To change it, change schedforge.toml or go.mod and lock again.\n"
_REPAIR = "restore it from version control, or run `schedforge lock` to write a new one"

Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
Package = Annotated[str, Meta(pattern=r"^\w[\w.~+/-]*\Z")]
Folder = Annotated[str, Meta(pattern=r"^\.(/(?!\.\.(/|\Z))[\w.~+-]+)*\Z")]
Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9.:+-]*\Z")]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Digests(_Table, frozen=True):
    recipe: Digest
    go_mod: Digest
    go_sum: Digest
    vendor: Digest
    generated: dict[Package, Digest] = {}


class HostToolchain(_Table, frozen=True):
    h1: Annotated[str, Meta(pattern=rf"^{dirhash.PATTERN}\Z")]
    source: Literal["checksum database", "installed copy", "recipe"]


class Go(_Table, frozen=True):
    version: Annotated[str, Meta(pattern=rf"^{recipe.GO_RELEASE}\Z")]
    toolchain: dict[Annotated[str, Meta(pattern=rf"^{recipe.HOST}\Z")], HostToolchain]


class Stamp(_Table, frozen=True):
    """What a scheduler reports about itself: each of `variables` is set in each of `packages`."""

    packages: tuple[Package, ...]
    variables: dict[Annotated[str, Meta(pattern=r"^[A-Za-z]+\Z")], Word]


class Kubernetes(_Table, frozen=True):
    version: Word
    staging: tuple[str, ...]
    stamp: Stamp


class Source(_Table, frozen=True):
    module: str
    imports: tuple[Package, ...]  # from outside the module; with `test_imports`, they decide what is vendored
    platforms: tuple[str, ...]  # those for which each module's `linked` was worked out
    test_imports: tuple[Package, ...] = ()
    suffix: Word = ""
    from_patches: tuple[Package, ...] = ()  # the imports that only a patch provides
    unavailable: tuple[Package, ...] = ()  # no module provides these, and only files that are not built import them
    has_includes: bool = False  # vendored assembly includes files from other folders

    @property
    def vendored(self) -> set[str]:
        return {*self.imports, *self.test_imports}


class Program(_Table, frozen=True):
    package: Package
    kind: Literal["scheduler", "other"]
    packages: int  # how many it compiles, for the progress bar
    version_tag: Annotated[str, Meta(pattern=rf"^({recipe.VERSION_TAG})?\Z")] = ""
    tags: tuple[Annotated[str, Meta(pattern=rf"^{recipe.BUILD_TAG}\Z")], ...] = ()
    variables: dict[Annotated[str, Meta(pattern=rf"^{recipe.VARIABLE}\Z")], str] = {}
    image: recipe.ProgramImage | None = None

    @classmethod
    def of(cls, wanted: recipe.Program, packages: int) -> "Program":
        return cls(
            wanted.package, wanted.kind, packages, wanted.version_tag, wanted.tags, wanted.variables, wanted.image
        )


class Query(_Table, frozen=True):
    query: str
    version: str


class Module(_Table, frozen=True):
    version: str
    h1: Annotated[str, Meta(pattern=rf"^({dirhash.PATTERN})?\Z")] = ""  # of the replacement, where there is one
    linked: bool = False
    via: str = ""  # what asks for this version
    replace: str = ""  # `PATH VERSION`, or a folder
    written_for: str = ""  # another Kubernetes minor, which its go.mod asks for
    packages: tuple[Folder, ...] | None = None  # those that are vendored from a folder, and that `h1` covers

    def origin(self, path: str) -> tuple[str, str]:
        """The module and version that the code really comes from. A folder has no version."""
        if not self.replace:
            return path, self.version
        if self.is_local:
            return path, ""
        replacement, _, version = self.replace.partition(" ")
        return replacement, version

    def is_substituted(self, path: str) -> bool:
        """Whether a fork or a folder stands in for it."""
        return self.is_local or self.origin(path)[0] != path

    @property
    def is_local(self) -> bool:
        return self.replace.startswith((".", "/"))


class Patch(_Table, frozen=True):
    file: str
    module: str
    digest: Digest
    changes: tuple[str, ...]  # the modules whose vendored files it changes


class Lock(_Table, frozen=True, kw_only=True):
    version: int
    digests: Digests
    go: Go
    flags: Flags
    kubernetes: Kubernetes | None = None
    source: Source
    program: dict[Annotated[str, Meta(pattern=rf"^{recipe.PROGRAM_NAME}\Z")], Program]
    query: dict[str, Query] = {}
    patch: tuple[Patch, ...] = ()
    module: dict[str, Module] = {}

    def pin(self, host: str) -> Pin:
        if host not in self.go.toolchain:
            raise MachineError(
                f"the lock has no digest of Go {self.go.version} for {host}",
                hint=f"run `schedforge lock --toolchain {host}`, or build in Docker on a host that it has",
            )
        return Pin(self.go.version, host, self.go.toolchain[host].h1)

    def patches_of(self, module: str) -> list[Patch]:
        return [patch for patch in self.patch if module in patch.changes]

    def with_suffix(self, suffix: str | None) -> "Lock":
        """With the recipe's suffix overridden. A git tag may repeat the version before it: v1.37.2-acme.1."""
        if suffix is None:
            return self
        repeated = [program.version_tag for program in self.program.values() if program.version_tag]
        for version in [*([self.kubernetes.version] if self.kubernetes else []), *repeated]:
            suffix = re.sub(rf"^{re.escape(version)}($|[-.])", "", suffix)
        if not re.fullmatch(f"({versions.PRERELEASE})?", suffix):
            raise InputError(
                f"{suffix!r} cannot be a version's suffix", hint="use letters, digits, `.` and `-`: acme.1"
            )
        return msgspec.structs.replace(self, source=msgspec.structs.replace(self.source, suffix=suffix))

    def version_of(self, program: str) -> str:
        """The one in its image's tag and its SBOMs: its `version_tag`, or else the one that it takes from its code."""
        own = self.program[program].version_tag
        return self._with_suffix(own) if own else self.code_version_of(program)

    def code_version_of(self, program: str) -> str:
        """A scheduler has Kubernetes' version, and a dependency's program that module's; then comes the suffix."""
        module = modpath.owner(self.program[program].package, {self.source.module, *self.module})
        if self.program[program].kind == "other" and module in self.module:
            return self._with_suffix(self.module[module].version.removesuffix("+incompatible"))
        return self._with_suffix(self.kubernetes.version if self.kubernetes else "v0.0.0")

    def _with_suffix(self, version: str) -> str:
        if not self.source.suffix:
            return version
        release, plus, build = version.partition("+")
        is_prerelease = "-" in release
        return release + ("." if is_prerelease else "-") + self.source.suffix + plus + build

    def flags_of(self, program: str) -> Flags:
        return self.flags.with_tags(self.program[program].tags)

    def variables_of(self, program: str) -> dict[str, str]:
        """The recipe's `variables`, filled in."""
        facts = {"version": self.version_of(program), "date": self.date}
        facts |= {"kubernetes": self.kubernetes.version} if self.kubernetes else {}

        def fill(field: re.Match[str]) -> str:
            escape, word = field.groups()
            return facts[word] if word in facts and not escape else f"{{{word}}}"

        templates = self.program[program].variables
        return {name: re.sub(recipe.PLACEHOLDER, fill, template) for name, template in templates.items()}

    @property
    def date(self) -> str:
        """The one time in all that is built: the commit time of the Kubernetes release."""
        return self.kubernetes.stamp.variables["buildDate"] if self.kubernetes else EPOCH

    def stamps(self, program: str) -> dict[str, str]:
        """The linker's -X values, by variable name alone."""
        if not self.kubernetes or self.program[program].kind != "scheduler":
            return {}
        return self.kubernetes.stamp.variables | {"gitVersion": self.code_version_of(program)}

    def linker_stamps(self, program: str) -> dict[str, str]:
        """The same, by the full name that each has in each package."""
        packages = self.kubernetes.stamp.packages if self.kubernetes else ()
        return {f"{package}.{name}": value for package in packages for name, value in self.stamps(program).items()}


def dump(lock: Lock) -> bytes:
    import tomli_w

    data = msgspec.to_builtins(lock)
    return (_HEADER + tomli_w.dumps(data | {"seal": _seals(data)})).encode()


def parse(text: str, name: str = FILE_NAME) -> Lock:
    """Raises DamagedLockError for what `lock` may simply replace."""
    refuse_merge_markers(text, name, hint="take either side whole (`git checkout --ours`), then run `schedforge lock`")

    def damaged(path: documents.KeyPath, reason: str) -> DamagedLockError:
        return DamagedLockError(f"{name}:{documents.toml_line(text, path)}: {reason}", hint=_REPAIR)

    try:
        data = documents.parse_toml(text, name)
    except InputError as error:
        raise DamagedLockError(error.reason, hint=_REPAIR) from None
    found = data.get("version")
    if isinstance(found, int) and found > FORMAT:
        line = documents.toml_line(text, ("version",))
        reason = f"{name}:{line}: this lock has format {found}, and this schedforge reads up to {FORMAT}"
        raise InputError(reason, hint="upgrade schedforge")
    seals = data.pop("seal", None)
    try:
        lock = msgspec.convert(data, Lock)
    except msgspec.ValidationError as error:
        message, path = documents.explain(error)
        raise damaged(path, f"the lock is malformed: {message}") from None
    expected = _seals(data)
    if not isinstance(seals, dict):
        raise damaged((), "the lock is cut short: it has no [seal]")
    for table in expected | seals:
        if seals.get(table) != expected.get(table):
            raise damaged((table,), f"`{table}` was changed after `schedforge lock` wrote it")
    return lock


def is_ours(path: Path) -> bool:
    """Whether this is a lock, however damaged, and not another file by that name."""
    with path.open("rb") as file:
        start = file.read(limits.TEXT_BYTES).replace(b"\0", b"")  # an editor may have saved it as UTF-16
    return _HEADER.encode().startswith(start.strip()) or any(
        sign in start for sign in (b"schedforge lock", b"[digests]")
    )


class DamagedLockError(InputError):
    """Edited, truncated or malformed."""


def _seals(data: dict[str, Any]) -> dict[str, str]:
    return {table: digest_of(content)[-16:] for table, content in data.items()}
