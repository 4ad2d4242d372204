"""Whether a recipe's values are valid, alone and together. Nothing else stands between a recipe and Go source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pipeline.core.documents import KeyPath
from pipeline.core.files import is_inside
from pipeline.go import dirhash, modpath, versions
from pipeline.go.compiler import PLATFORMS
from pipeline.project.recipe import (
    BUILD_TAG,
    GO_RELEASE,
    HOST,
    KUBERNETES,
    PLACEHOLDER,
    PROGRAM_NAME,
    REPOSITORY,
    SCHEDULER,
    VARIABLE,
    VERSION_TAG,
    Image,
    Program,
    Recipe,
)

Fault = tuple[KeyPath, str, str]
"""Where it is, what is wrong, and a hint."""

_QUERY = r"[A-Za-z0-9][A-Za-z0-9._+-]*"


class _Value(NamedTuple):
    path: KeyPath
    text: str
    is_valid: bool
    hint: str  # what would be


def faults(recipe: Recipe) -> Iterator[Fault]:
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


def _overlapping_folders(recipe: Recipe) -> Iterator[Fault]:
    """Three folders are filled anew by us, so none of them can hold another of the project's."""
    folders = recipe.folders
    replaced = {"build": f"{folders.build}/module", "dist": folders.dist, "release": folders.release}
    every = replaced | {"lockfiles": folders.lockfiles}
    for key, outer in replaced.items():
        for other, inner in every.items():
            if other != key and f"{inner}/".startswith(f"{outer}/"):
                yield ("folders", other), f"the `{other}` folder lies in {outer}/", "give each a folder of its own"


def _like(path: KeyPath, value: str, pattern: str, hint: str) -> _Value:
    return _Value(path, value, bool(re.fullmatch(pattern, value)), hint)


def _file(path: KeyPath, value: str) -> _Value:
    is_valid = is_inside(value.removeprefix("./")) or (path, value) == (("source",), ".")
    return _Value(path, value, is_valid, "give a path inside the project, with forward slashes")


def _package(path: KeyPath, value: str) -> _Value:
    hint = "give a full import path, such as example.com/sched/plugin"
    return _Value(path, value, modpath.is_package_path(value), hint)


def _values(recipe: Recipe) -> Iterator[_Value]:
    query = "give a tag, a branch or a commit"
    yield _like(("go",), recipe.go, GO_RELEASE, 'name a full release, as in go = "1.26.8"')
    yield _like(("kubernetes",), recipe.kubernetes, rf"(?!v0\.)({_QUERY})?", 'give "v1.37.2", "1.37" or a branch')
    yield _like(("konnectivity",), recipe.konnectivity, f"({_QUERY})?", query)
    yield _like(("suffix",), recipe.suffix, f"({versions.PRERELEASE})?", "use letters, digits, `.` and `-`: acme.1")
    yield _like(("fips",), recipe.fips, "(v[0-9][0-9a-z.-]*|certified|inprocess)?", 'name a frozen module: "v1.0.0"')
    for key, name in msgspec.structs.asdict(recipe.folders).items():
        yield _Value(("folders", key), name, is_inside(name), "give a folder inside the project, with forward slashes")
    yield _file(("source",), recipe.source)
    for platform in recipe.platforms:
        yield _Value(("platforms",), platform, platform in PLATFORMS, f"choose from {', '.join(PLATFORMS)}")
    for pattern in recipe.tests:
        yield _like(("tests",), pattern, r"\.(/\w[\w.-]*)*(/\.\.\.|/)?", "give a pattern in `source`: ./plugin/...")
    for key, names in (("configs", recipe.configs), ("manifests", recipe.manifests)):
        yield from (_file((key,), name) for name in names)
    for host, digest in recipe.toolchain.items():
        yield _like(("toolchain", host), f"{host} {digest}", f"{HOST} {dirhash.PATTERN}", 'write linux-amd64 = "h1:…"')
    for index, plugin in enumerate(recipe.plugin):
        yield _like(("plugin", index, "name"), plugin.name, r"[A-Za-z][A-Za-z0-9._-]*", "use letters and digits")
        yield _like(("plugin", index, "new"), plugin.new, "[A-Z][A-Za-z0-9_]*", "name an exported function")
        yield _like(("plugin", index, "version"), plugin.version, f"({_QUERY})?", query)
        yield _package(("plugin", index, "package"), plugin.package)
        yield from (_package(("plugin", index, "imports"), imported) for imported in plugin.imports)
    for index, program in enumerate(recipe.program):
        yield _like(("program", index, "name"), program.name, PROGRAM_NAME, "use lower-case letters, digits and `-`")
        yield _like(("program", index, "version"), program.version, f"({_QUERY})?", query)
        yield _package(("program", index, "package"), program.package)
        yield from _program_values(("program", index), program, recipe)
    for module, requirement in recipe.require.items():
        yield _Value(
            ("require", module), module, modpath.is_module_path(module), 'give a module path: "golang.org/x/net"'
        )
        yield _like(("require", module), requirement.version, _QUERY, query)
    for index, patch in enumerate(recipe.patch):
        yield _file(("patch", index, "file"), patch.file)
        yield _package(("patch", index, "module"), patch.module)
    for index, acceptance in enumerate(recipe.accept):
        yield _Value(
            ("accept", index, "reason"),
            acceptance.reason,
            bool(acceptance.reason.strip()),
            "say why the risk is accepted",
        )
    yield from _image_values(("image",), recipe.image)


def _program_values(path: KeyPath, program: Program, recipe: Recipe) -> Iterator[_Value]:
    hint = 'use letters, digits, `.` and `-`, as an image\'s tag does: "v2.3.0"'
    yield _like((*path, "version_tag"), program.version_tag, f"({VERSION_TAG})?", hint)
    for tag in program.tags:
        yield _like((*path, "tags"), tag, BUILD_TAG, 'give each build tag by itself: ["extra", "netgo"]; not "ignore"')
    known = ["version", "date", *(["kubernetes"] if recipe.kubernetes else [])]
    for name, value in program.variables.items():
        place = (*path, "variables")
        yield _like(place, name, VARIABLE, 'name it as -X does: "main.version", or "example.com/app/build.Version"')
        yield _like(place, value, r"[^\x00-\x08\x0b-\x1f]*", "take out the control character")
        is_known = all(escape or word in known for escape, word in re.findall(PLACEHOLDER, value))
        yield _Value(
            place, value, is_known, f"in braces, this recipe can have {', '.join(known)}; '\\{{word}}' is text"
        )
    if program.image:
        yield from _image_values((*path, "image"), recipe.image_of(program.name))


def _image_values(path: KeyPath, image: Image) -> Iterator[_Value]:
    yield _like((*path, "repository"), image.repository, f"({REPOSITORY})?", "write registry.example.com/platform")
    pinned = rf"scratch|{REPOSITORY}(:[\w.-]+)?@sha256:[0-9a-f]{{64}}"
    yield _like((*path, "base"), image.base, pinned, 'give "scratch", or an image pinned with @sha256:…')
    yield _like((*path, "user"), image.user, r"[\w-]+(:[\w-]+)?", 'write "65532:65532"')
    for target, name in image.files.items():
        yield _Value((*path, "files"), target, _is_absolute(target), "give an absolute path")
        yield _file((*path, "files"), name)
    if image.path:
        yield _Value((*path, "path"), image.path, _is_absolute(image.path), 'give the whole path: "/bin/controller"')
        taken = [*image.files, "/usr/share/doc"]
        overlaps = any(modpath.is_within(image.path, other) or modpath.is_within(other, image.path) for other in taken)
        yield _Value((*path, "path"), image.path, not overlaps, "another of the image's files is there")


def _is_absolute(name: str) -> bool:
    return name.startswith("/") and is_inside(name[1:])
