"""What a go.mod means. It accepts and refuses what `go mod edit` does."""

import re
from pathlib import Path

from msgspec import Struct

from pipeline.core.digests import digest_of
from pipeline.core.errors import InputError
from pipeline.core.text import read_bytes
from pipeline.go import modpath, versions
from pipeline.go.modsyntax import Statement, statements, syntax_error, unquote

_VERBS = ("module", "go", "toolchain", "godebug", "require", "exclude", "replace", "retract", "tool", "ignore")
_READ_IN_DEPENDENCIES = ("module", "go", "require", "retract")
_GO_LINE = re.compile(r"[1-9][0-9]*\.(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*))?([a-z]+[0-9]+)?")
_DEPRECATION = re.compile(r"(?:^|\n\n)Deprecated: *(.*?)(?:$|\n\n)", re.DOTALL)
_FOLDER = re.compile(r"\.{1,2}($|[/\\])|[/\\]|[A-Za-z]:")


class Requirement(Struct, frozen=True):
    path: str
    version: str
    line: int
    indirect: bool = False


class Replacement(Struct, frozen=True):
    old: str
    old_version: str  # "" for every version
    new: str
    new_version: str  # "" for a folder
    line: int

    @property
    def is_local(self) -> bool:
        return not self.new_version

    @property
    def is_pin(self) -> bool:
        return self.new == self.old and not self.is_local

    @property
    def target(self) -> str:
        return f"{self.new} {self.new_version}".strip()


class Retraction(Struct, frozen=True):
    low: str
    high: str
    rationale: str


class ModFile(Struct):
    module: str = ""
    deprecated: str = ""
    go: str = ""
    go_line: int | None = None
    toolchain: str = ""
    godebug: dict[str, str] = {}
    requires: list[Requirement] = []
    excludes: list[Requirement] = []
    replaces: list[Replacement] = []
    retracts: list[Retraction] = []
    tools: list[str] = []
    ignores: list[str] = []

    def required(self) -> dict[str, str]:
        """Each required module's version; of several, the highest."""
        ascending = sorted(self.requires, key=lambda entry: versions.order(entry.version))
        return {entry.path: entry.version for entry in ascending}

    def replacement(self, path: str, version: str) -> Replacement | None:
        """The `replace` in effect: one for this very version wins over one for all."""
        matching = [entry for entry in self.replaces if entry.old == path and entry.old_version in ("", version)]
        return max(reversed(matching), key=lambda entry: bool(entry.old_version), default=None)

    def effective_version(self, path: str, version: str) -> str:
        """The version after replacement, or "" for a folder."""
        replacement = self.replacement(path, version)
        return replacement.new_version if replacement else version

    def retraction(self, version: str) -> Retraction | None:
        key = versions.order(version)
        return next((r for r in self.retracts if versions.order(r.low) <= key <= versions.order(r.high)), None)

    def digest(self) -> str:
        """Of what can change a build: comments, order, spacing and `// indirect` cannot."""
        excluded = sorted({(entry.path, entry.version) for entry in self.excludes})
        replaced = {f"{entry.old} {entry.old_version}": entry.target for entry in self.replaces}
        return digest_of([self.module, self.go, self.godebug, self.required(), excluded, replaced, sorted(self.tools)])


def decode(data: bytes, name: str) -> str:
    """The text exactly as it is. Go skips no byte order mark, so neither do we."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data:
        raise InputError(f"{name}:1: Go reads only UTF-8, and this is UTF-16 or not text", hint="save it as UTF-8")
    if b"\r" in data and b"\n" not in data:
        raise InputError(f"{name}:1: its lines end in CR alone, which Go cannot read", hint="save it with LF line ends")
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read(path: Path, *, dependency: bool = False) -> ModFile:
    return parse(read_text(path), str(path), dependency=dependency)


def parse(text: str, name: str = "go.mod", *, dependency: bool = False) -> ModFile:
    """With `dependency`, reads only what Go reads of another module's file, which a newer Go may have written."""
    result = ModFile()
    for statement in statements(text, name):
        if dependency and statement.verb not in _READ_IN_DEPENDENCIES:
            continue
        try:
            add_statement(result, statement)
        except ValueError as error:
            if not dependency:
                raise syntax_error(name, statement.line, str(error)) from None
    return result


def add_statement(result: ModFile, statement: Statement) -> None:
    """Raises ValueError for one that Go refuses."""
    verb, words = statement.verb, statement.words
    if verb not in _VERBS or (statement.block and verb in ("go", "toolchain")):
        raise ValueError(f"{verb!r} is not a go.mod {'block' if statement.block else 'directive'}")
    if statement.block == statement.line:
        return
    if verb in ("module", "go", "toolchain") and getattr(result, verb):
        raise ValueError(f"a second {verb} line")
    match verb, words:
        case "module", [path]:
            notice = _DEPRECATION.search(statement.notes)
            result.module, result.deprecated = unquote(path), notice[1] if notice else ""
        case "go", [version] if _GO_LINE.fullmatch(version):
            result.go, result.go_line = version, statement.line
        case "toolchain", [toolchain] if re.match(r"default$|go1($|\.)", toolchain):
            result.toolchain = toolchain
        case "godebug", [setting] if "=" in setting and not re.search("[\"`',]", setting):
            key, _, value = setting.partition("=")
            result.godebug[key] = value
        case "require", [path, version]:
            fields = (statement.comment or "").split()
            indirect = fields == ["indirect"] or (len(fields) > 1 and fields[0] == "indirect;")
            result.requires.append(Requirement(unquote(path), _version_of(path, version), statement.line, indirect))
        case "exclude", [path, version]:
            result.excludes.append(Requirement(unquote(path), _version_of(path, version), statement.line))
        case "replace", [old, "=>", *new]:
            result.replaces.append(_replacement(old, None, new, statement.line))
        case "replace", [old, old_version, "=>", *new]:
            result.replaces.append(_replacement(old, old_version, new, statement.line))
        case "retract", ["[", low, ",", high, "]"]:
            result.retracts.append(Retraction(unquote(low), unquote(high), statement.notes))
        case "retract", [version] if version not in "([":
            result.retracts.append(Retraction(unquote(version), unquote(version), statement.notes))
        case "tool", [package]:
            result.tools.append(unquote(package))
        case "ignore", [folder]:
            result.ignores.append(unquote(folder))
        case _:
            raise ValueError(f"a malformed {verb} line")


def _version(word: str) -> str:
    version = versions.canonical(unquote(word))
    if not version:
        raise ValueError(f"{word} is not a version of the form v1.2.3")
    return version


def _version_of(path: str, word: str) -> str:
    version = _version(word)
    if not modpath.suits_path(unquote(path), version):
        raise ValueError(f"{path} cannot have the version {version}: the path and the major version must agree")
    return version


def _replacement(old: str, old_version: str | None, new: list[str], line: int) -> Replacement:
    if len(new) not in (1, 2) or modpath.path_major(unquote(old)) is None:
        raise ValueError("a malformed replace line")
    target = unquote(new[0])
    if bool(_FOLDER.match(target)) == (len(new) == 2):
        raise ValueError("a replacement is a module with a version, or a folder that starts with ./ or ../ or /")
    if "\\" in target and len(new) == 1:
        raise ValueError("the folder is written with backslashes, which Go accepts only on Windows")
    replaced = _version_of(old, old_version) if old_version else ""
    return Replacement(unquote(old), replaced, target, _version(new[1]) if new[1:] else "", line)
