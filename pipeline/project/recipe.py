"""The recipe, schedforge.toml: what the user wants. docs/recipe.md describes each key."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any, Literal

import msgspec

from pipeline.core import documents
from pipeline.core.digests import digest_of
from pipeline.core.documents import KeyPath
from pipeline.core.errors import InputError
from pipeline.go import versions

FILE_NAME = "schedforge.toml"
KUBERNETES = "k8s.io/kubernetes"
SCHEDULER = "kube-scheduler"
MAIN_GO = f"cmd/{SCHEDULER}/main.go"  # the generated one, in `source`
PLACEHOLDER_MODULE = "schedforge.invalid/scheduler"  # for a project that brings no go.mod
DEFAULT_GO = "1.26.8"
DEFAULT_KUBERNETES = "v1.37.2"

GO_RELEASE = r"1\.[0-9]+(\.[0-9]+|rc[0-9]+)"
PROGRAM_NAME = r"[a-z0-9]+([._-][a-z0-9]+)*"
HOST = r"[a-z]+-[a-z0-9]+"
REPOSITORY = rf"[A-Za-z0-9.-]+(:[0-9]+)?(/{PROGRAM_NAME})*"
BUILD_TAG = r"(?!ignore\Z)[A-Za-z0-9_][A-Za-z0-9_.]*"
VERSION_TAG = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}"
VARIABLE = r"[A-Za-z0-9_][A-Za-z0-9_.~+/-]*\.[^\W\d]\w*"
PLACEHOLDER = r"(\\?)\{([A-Za-z_]\w*)\}"  # a backslash before it keeps it as text
_TYPE_NAMES = {"str": "text in quotes", "int": "a number", "float": "a number", "array": "a list", "object": "a table"}


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults are left out of digests, so a key that a later release adds makes no lock stale."""


class Plugin(_Table, frozen=True):
    name: str
    package: str
    new: str = "New"
    version: str = ""
    imports: tuple[str, ...] = ()


class ProgramImage(_Table, frozen=True):
    """What one program's image has in the place of [image]'s settings. Its files are added to those."""

    repository: str | None = None
    base: str | None = None
    user: str | None = None
    path: str | None = None
    files: dict[str, str] = {}


class Program(_Table, frozen=True):
    name: str
    package: str
    kind: Literal["scheduler", "other"] = "other"
    version: str = ""
    version_tag: str = ""
    tags: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    image: ProgramImage | None = None


class Requirement(_Table, frozen=True):
    version: str
    reason: str = ""


class Patch(_Table, frozen=True):
    file: str
    module: str = KUBERNETES
    reason: str = ""
    fixes: tuple[str, ...] = ()


class Acceptance(_Table, frozen=True):
    id: str
    reason: str
    until: date


class Image(_Table, frozen=True):
    repository: str = ""
    base: str = "scratch"
    user: str = "0:0"  # kubeadm's kubeconfig can be read by root alone
    files: dict[str, str] = {}  # path in the image, to path in the project
    path: str = ""  # of the binary; by default in /usr/local/bin


class Folders(_Table, frozen=True):
    """Where our outputs go, for a repository that has other uses for the usual names."""

    lockfiles: str = "lockfiles"
    build: str = "build"
    dist: str = "dist"
    release: str = "release"


class Recipe(_Table, frozen=True):
    go: str
    kubernetes: str = ""
    konnectivity: str = ""
    platforms: tuple[str, ...] = ("linux/amd64",)
    suffix: str = ""
    source: str = "lockfiles"
    tests: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    fips: str = ""
    toolchain: dict[str, str] = {}
    plugin: tuple[Plugin, ...] = ()
    program: tuple[Program, ...] = ()
    require: dict[str, Requirement] = {}
    patch: tuple[Patch, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    image: Image = msgspec.field(default_factory=Image)
    folders: Folders = msgspec.field(default_factory=Folders)

    @property
    def generates_main(self) -> bool:
        return bool(self.kubernetes) and all(program.kind != "scheduler" for program in self.program)

    def programs(self, module: str) -> list[Program]:
        """All that is built, given the path of the project's module."""
        if not self.generates_main:
            return list(self.program)
        return [Program(SCHEDULER, f"{module}/cmd/kube-scheduler", "scheduler"), *self.program]

    def image_of(self, program: str) -> Image:
        own = next((entry.image for entry in self.program if entry.name == program), None)
        if own is None:
            return self.image
        given = {key: value for key, value in msgspec.structs.asdict(own).items() if value is not None}
        return msgspec.structs.replace(self.image, **given | {"files": self.image.files | own.files})

    @property
    def image_files(self) -> list[str]:
        """The project's files that any image holds."""
        images = [self.image, *(self.image_of(program.name) for program in self.program)]
        return list(dict.fromkeys(name for image in images for name in image.files.values()))

    def digest(self) -> str:
        """Of the keys that are locked. Reasons, checks, platforms and [image] can change without a lock."""
        pins = {module: requirement.version for module, requirement in self.require.items()}
        patches = [(patch.file, patch.module) for patch in self.patch]
        versions = [self.go, self.kubernetes, self.konnectivity, self.fips, self.toolchain, pins]
        return digest_of([*versions, self.suffix, self.source, self.plugin, self.program, patches])


_TABLES: dict[object, type[_Table]] = {
    "plugin": Plugin,
    "program": Program,
    "patch": Patch,
    "accept": Acceptance,
    "image": Image,
    "folders": Folders,
    "require": Requirement,
}


def parse(text: str, name: str = FILE_NAME) -> Recipe:
    from pipeline.project import recipecheck  # it needs this module's tables

    def refuse(path: KeyPath, reason: str, hint: str) -> InputError:
        return InputError(f"{name}:{documents.toml_line(text, path)}: {reason}", hint=hint)

    data = _normalised(documents.parse_toml(text, name))
    pins = data.get("require")
    # msgspec does not say which entry of a mapping is wrong, so those are converted one by one first.
    entries = [(("require", key), pin, Requirement) for key, pin in pins.items()] if isinstance(pins, dict) else []
    for prefix, value, shape in (*entries, ((), data, Recipe)):
        try:
            converted = msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            message, path = documents.explain(error)
            raise refuse(*_explain(message, (*prefix, *path))) from None
    assert isinstance(converted, Recipe)
    for fault in recipecheck.faults(converted):
        raise refuse(*fault)
    return converted


def normalise_query(query: str) -> str:
    """`1.37.2` and `V1.37.2` mean `v1.37.2`. A bare number may be a commit, and `1.2.x` a branch."""
    version = re.sub(r"^[Vv]?(?=[0-9]+\.[0-9])", "v", query.strip())
    return version if versions.parse(version) else query.strip()


def _normalised(data: dict[str, Any]) -> dict[str, Any]:
    if isinstance(data.get("go"), str):
        data["go"] = re.sub(r"(?i)^(go|v) ?", "", data["go"].strip())
    tables = [data]
    if isinstance(data.get("require"), dict):
        data["require"] = {path: _as_table(pin) for path, pin in data["require"].items()}
        tables += data["require"].values()
    for key in ("plugin", "program"):
        if isinstance(data.get(key), list):
            tables += [entry for entry in data[key] if isinstance(entry, dict)]
    for table in tables:
        for key in ("kubernetes", "konnectivity", "fips", "version"):
            if isinstance(table.get(key), str):
                table[key] = normalise_query(table[key])
        if isinstance(table.get("variables"), dict):
            table["variables"] = dict(_with_dotted_keys(table["variables"]))
    folders = data.get("folders")
    if isinstance(folders, dict):
        folders |= {key: _plain_folder(name) for key, name in folders.items() if isinstance(name, str) and name}
        if isinstance(folders.get("lockfiles"), str):
            data.setdefault("source", folders["lockfiles"])
    if isinstance(data.get("source"), str):
        data["source"] = _plain_folder(data["source"])
    return data


def _with_dotted_keys(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads `main.version = "1"`, with no quotes around the key, as a table in a table."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from ((f"{key}.{inner}", leaf) for inner, leaf in _with_dotted_keys(value))
        else:
            yield key, value


def _plain_folder(name: str) -> str:
    return name.removeprefix("./").rstrip("/") or "."


def _as_table(pin: object) -> dict[str, Any]:
    """Under [require], a bare version is short for a table."""
    return pin if isinstance(pin, dict) else {"version": pin}


def _explain(message: str, path: KeyPath) -> tuple[KeyPath, str, str]:
    import difflib

    table = ProgramImage if path[::2] == ("program", "image") else _TABLES.get(path[0] if path else None, Recipe)
    known = table.__struct_fields__
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if unknown := re.search("unknown field `(.*)`", message, re.DOTALL):
        if path and unknown[1] in Recipe.__struct_fields__:
            hint = f"`{unknown[1]}` is a top-level key: move it above the first [table]"
        else:
            hint = f"the nearest known key is `{difflib.get_close_matches(unknown[1].lower(), known, 1, 0)[0]}`"
        return (*path, unknown[1]), f"unknown key `{unknown[1]}`", hint
    if missing := re.search("missing required field `(.*)`", message):
        example = ', as in go = "1.26.8"' if missing[1] == "go" else ""
        return path, f"the key `{missing[1]}` is missing", f"add it{example}"
    if types := re.fullmatch("Expected `(.*)`, got `(.*)`", message):
        wanted, found = (_TYPE_NAMES.get(kind, f"a {kind}") for kind in types.groups())
        hints = {"go": 'name a full release, as in go = "1.26.8"', "until": "write it as until = 2027-03-01"}
        is_repeated = key in ("plugin", "program", "patch", "accept")
        hint = f"begin each with [[{key}]]" if is_repeated else hints.get(key, f"write it as {wanted}")
        return path, f"`{key}` must be {wanted}, not {found}", hint
    return path, f"`{key}`: {message[0].lower()}{message[1:]}", "docs/recipe.md lists what each key takes"
