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
from pipeline.core.files import is_inside
from pipeline.go import dirhash, modpath, versions
from pipeline.go.compiler import PLATFORMS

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
_QUERY = r"[A-Za-z0-9][A-Za-z0-9._+-]*"
_TYPE_NAMES = {"str": "text in quotes", "int": "a number", "float": "a number", "array": "a list", "object": "a table"}


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults are left out of digests, so a key that a later release adds makes no lock stale."""


class Plugin(_Table, frozen=True):
    name: str
    package: str
    new: str = "New"
    version: str = ""
    imports: tuple[str, ...] = ()


class Program(_Table, frozen=True):
    name: str
    package: str
    kind: Literal["scheduler", "other"] = "other"
    version: str = ""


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

    def digest(self) -> str:
        """Of the keys that decide a binary. Reasons, checks, platforms and the image can change without a lock."""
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
    for fault in _faults(converted):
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
    folders = data.get("folders")
    if isinstance(folders, dict):
        folders |= {key: _plain_folder(name) for key, name in folders.items() if isinstance(name, str) and name}
        if isinstance(folders.get("lockfiles"), str):
            data.setdefault("source", folders["lockfiles"])
    if isinstance(data.get("source"), str):
        data["source"] = _plain_folder(data["source"])
    return data


def _plain_folder(name: str) -> str:
    return name.removeprefix("./").rstrip("/") or "."


def _as_table(pin: object) -> dict[str, Any]:
    """Under [require], a bare version is short for a table."""
    return pin if isinstance(pin, dict) else {"version": pin}


def _explain(message: str, path: KeyPath) -> tuple[KeyPath, str, str]:
    import difflib

    known = _TABLES.get(path[0] if path else None, Recipe).__struct_fields__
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


def _faults(recipe: Recipe) -> Iterator[tuple[KeyPath, str, str]]:
    for path, value, is_valid, hint in _values(recipe):
        if not is_valid:
            key = next(step for step in reversed(path) if isinstance(step, str))
            yield path, f"`{key}` cannot be {value!r}", hint
    plugins = [plugin.name for plugin in recipe.plugin]
    programs = [program.name for program in recipe.program]
    for table, names in (("plugin", plugins), ("program", programs)):
        taken = {SCHEDULER} if table == "program" and recipe.generates_main else set()
        for index, name in enumerate(names):
            if name in taken:
                yield (table, index, "name"), f"two {table}s are named {name}", "give each a name of its own"
            taken.add(name)
    has_own_scheduler = any(program.kind == "scheduler" for program in recipe.program)
    needs_kubernetes = recipe.plugin or has_own_scheduler or not recipe.program
    if needs_kubernetes and not recipe.kubernetes:
        yield (), "the key `kubernetes` is missing", 'add it, as in kubernetes = "v1.37.2", or name a [[program]]'
    if recipe.plugin and not recipe.generates_main:
        reason = "a [[plugin]] goes in the generated main.go, which your scheduler [[program]] replaces"
        yield ("plugin", 0), reason, "register the plugin in your scheduler's own main package"
    if KUBERNETES in recipe.require:
        yield ("require", KUBERNETES), f"{KUBERNETES} cannot be under [require]", "set the key `kubernetes`"
    if not recipe.platforms:
        yield ("platforms",), "`platforms` is empty", "leave it out, or name a platform"
    yield from _overlapping_folders(recipe)


def _overlapping_folders(recipe: Recipe) -> Iterator[tuple[KeyPath, str, str]]:
    """Three folders are filled anew by us, so none of them can hold another of the project's."""
    folders = recipe.folders
    replaced = {"build": f"{folders.build}/module", "dist": folders.dist, "release": folders.release}
    every = replaced | {"lockfiles": folders.lockfiles}
    for key, outer in replaced.items():
        for other, inner in every.items():
            if other != key and f"{inner}/".startswith(f"{outer}/"):
                yield ("folders", other), f"the `{other}` folder lies in {outer}/", "give each a folder of its own"


def _values(recipe: Recipe) -> Iterator[tuple[KeyPath, str, object, str]]:
    """Each value, whether it is valid, and what would be. Nothing else stands between a recipe and Go source."""

    def like(path: KeyPath, value: str, pattern: str, hint: str) -> tuple[KeyPath, str, object, str]:
        return path, value, re.fullmatch(pattern, value), hint

    def file(path: KeyPath, value: str) -> tuple[KeyPath, str, object, str]:
        is_valid = is_inside(value.removeprefix("./")) or (path, value) == (("source",), ".")
        return path, value, is_valid, "give a path inside the project, with forward slashes"

    def package(path: KeyPath, value: str) -> tuple[KeyPath, str, object, str]:
        return path, value, modpath.is_package_path(value), "give a full import path, such as example.com/sched/plugin"

    query = "give a tag, a branch or a commit"
    yield like(("go",), recipe.go, GO_RELEASE, 'name a full release, as in go = "1.26.8"')
    yield like(("kubernetes",), recipe.kubernetes, rf"(?!v0\.)({_QUERY})?", 'give "v1.37.2", "1.37" or a branch')
    yield like(("konnectivity",), recipe.konnectivity, f"({_QUERY})?", query)
    yield like(("suffix",), recipe.suffix, f"({versions.PRERELEASE})?", "use letters, digits, `.` and `-`: acme.1")
    yield like(("fips",), recipe.fips, "(v[0-9][0-9a-z.-]*|certified|inprocess)?", 'name a frozen module: "v1.0.0"')
    for key, name in msgspec.structs.asdict(recipe.folders).items():
        yield ("folders", key), name, is_inside(name), "give a folder inside the project, with forward slashes"
    yield file(("source",), recipe.source)
    for platform in recipe.platforms:
        yield ("platforms",), platform, platform in PLATFORMS, f"choose from {', '.join(PLATFORMS)}"
    for pattern in recipe.tests:
        yield like(("tests",), pattern, r"\.(/\w[\w.-]*)*(/\.\.\.|/)?", "give a pattern in `source`: ./plugin/...")
    for key, names in (("configs", recipe.configs), ("manifests", recipe.manifests)):
        yield from (file((key,), name) for name in names)
    for host, digest in recipe.toolchain.items():
        yield like(("toolchain", host), f"{host} {digest}", f"{HOST} {dirhash.PATTERN}", 'write linux-amd64 = "h1:…"')
    for index, plugin in enumerate(recipe.plugin):
        yield like(("plugin", index, "name"), plugin.name, r"[A-Za-z][A-Za-z0-9._-]*", "use letters and digits")
        yield like(("plugin", index, "new"), plugin.new, "[A-Z][A-Za-z0-9_]*", "name an exported function")
        yield like(("plugin", index, "version"), plugin.version, f"({_QUERY})?", query)
        yield package(("plugin", index, "package"), plugin.package)
        yield from (package(("plugin", index, "imports"), imported) for imported in plugin.imports)
    for index, program in enumerate(recipe.program):
        yield like(("program", index, "name"), program.name, PROGRAM_NAME, "use lower-case letters, digits and `-`")
        yield like(("program", index, "version"), program.version, f"({_QUERY})?", query)
        yield package(("program", index, "package"), program.package)
    for module, requirement in recipe.require.items():
        yield ("require", module), module, modpath.is_module_path(module), 'give a module path: "golang.org/x/net"'
        yield like(("require", module), requirement.version, _QUERY, query)
    for index, patch in enumerate(recipe.patch):
        yield file(("patch", index, "file"), patch.file)
        yield package(("patch", index, "module"), patch.module)
    for index, acceptance in enumerate(recipe.accept):
        yield ("accept", index, "reason"), acceptance.reason, acceptance.reason.strip(), "say why the risk is accepted"
    image = recipe.image
    yield like(("image", "repository"), image.repository, f"({REPOSITORY})?", "write registry.example.com/platform")
    pinned = rf"scratch|{REPOSITORY}(:[\w.-]+)?@sha256:[0-9a-f]{{64}}"
    yield like(("image", "base"), image.base, pinned, 'give "scratch", or an image pinned with @sha256:…')
    yield like(("image", "user"), image.user, r"[\w-]+(:[\w-]+)?", 'write "65532:65532"')
    for target, name in image.files.items():
        yield ("image", "files"), target, target[:1] == "/" and is_inside(target[1:]), "give an absolute path"
        yield file(("image", "files"), name)
