"""What differs between two locks."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from pipeline.project.lock import Lock, Module

_SHORT_DIGEST = len("sha256:") + 12


class VersionChange(msgspec.Struct, frozen=True):
    """A module that was added (`old` is None), dropped (`new` is None) or moved to another version."""

    module: str
    old: str | None
    new: str | None
    via: str  # "recipe" or "go.mod" if it was asked for, or else the module that pulled it
    linked: bool


class Change(msgspec.Struct, frozen=True):
    """Any other difference between two locks, binaries or releases."""

    cause: str
    name: str
    old: str | None
    new: str | None


class Comparison(NamedTuple):
    moves: list[VersionChange]
    changes: list[Change]


def changed(cause: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield Change(cause, name, old.get(name), new.get(name))


def compare(old: Lock, new: Lock) -> Comparison:
    versions = []
    for path, module in sorted((old.module | new.module).items()):
        before, after = _describe(old.module.get(path)), _describe(new.module.get(path))
        if before != after:
            versions.append(VersionChange(path, before, after, module.via, module.linked))
    moved = {change.module for change in versions}
    old_facts, new_facts = _facts(old, moved), _facts(new, moved)
    changes: list[Change] = []
    for cause in new_facts:
        changes += changed(cause, old_facts[cause], new_facts[cause])
    if not versions and not changes:
        # These follow from nearly any other change, and are worth naming only where they are the only one.
        changes += changed("vendor", {"tree": old.digests.vendor}, {"tree": new.digests.vendor})
        changes += changed("source", {"go.mod": old.digests.go_mod}, {"go.mod": new.digests.go_mod})
        changes += changed("kind", _kinds(old), _kinds(new))
    return Comparison(_requested_first(versions), changes)


def compare_with_upstream(upstream: Mapping[str, str], lock: Lock) -> Comparison:
    """Where a lock departs from the versions that Kubernetes itself requires."""
    versions = []
    for path, module in lock.module.items():
        required, locked = upstream.get(path), _describe(module)
        # Kubernetes requires its staging modules at v0.0.0, which is no version to depart from.
        if required not in (None, "v0.0.0", locked):
            versions.append(VersionChange(path, required, locked, module.via, module.linked))
    return Comparison(_requested_first(versions), [])


def _kinds(lock: Lock) -> dict[str, str]:
    return {name: program.kind for name, program in lock.program.items()}


def _requested_first(versions: list[VersionChange]) -> list[VersionChange]:
    return sorted(versions, key=lambda change: change.via not in ("recipe", "go.mod"))


def _describe(module: Module | None) -> str | None:
    if module is None:
        return None
    return f"{module.version} => {module.replace}" if module.replace else module.version


def _program_facts(lock: Lock, name: str) -> dict[str, str]:
    program = lock.program[name]
    image = msgspec.structs.asdict(program.image) if program.image else {}
    settings = {"version_tag": program.version_tag, "tags": ",".join(program.tags)}
    settings |= {f"image {target}": source for target, source in image.pop("files", {}).items()}
    settings |= {f"image {key}": value for key, value in image.items()}
    given = {key: value for key, value in settings.items() if value}
    given |= {f"variable {variable}": repr(value) for variable, value in program.variables.items()}
    return {name: program.package} | {f"{name} {key}": value for key, value in given.items()}


def _facts(lock: Lock, moved: set[str]) -> dict[str, dict[str, str]]:
    """What a lock says, by the cause that a difference would have. A module that moved has another hash anyway."""
    stamps = lock.kubernetes.stamp.variables if lock.kubernetes else {}
    return {
        "toolchain": {"go": lock.go.version} | {host: entry.h1 for host, entry in lock.go.toolchain.items()},
        "hash": {path: module.h1 for path, module in lock.module.items() if path not in moved},
        "flag": {name: str(value) for name, value in msgspec.structs.asdict(lock.flags).items()},
        "stamp": stamps | {"suffix": lock.source.suffix},
        "patch": {patch.file: patch.digest[:_SHORT_DIGEST] for patch in lock.patch},
        "program": {key: value for name in lock.program for key, value in _program_facts(lock, name).items()},
        "source": {name: digest[:_SHORT_DIGEST] for name, digest in lock.digests.generated.items()},
    }
