"""What differs between two locks."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from pipeline.project.lock import Lock, Module


class Move(msgspec.Struct, frozen=True):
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
    moves: list[Move]
    changes: list[Change]


def changed(cause: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield Change(cause, name, old.get(name), new.get(name))


def compare(old: Lock, new: Lock) -> Comparison:
    moves = []
    for path in sorted(old.module.keys() | new.module.keys()):
        before, after = old.module.get(path), new.module.get(path)
        if (_describe(before) != _describe(after)) and (module := after or before):
            moves.append(Move(path, _describe(before), _describe(after), module.via, module.linked))
    moved = {move.module for move in moves}
    before_facts, after_facts = _facts(old, moved), _facts(new, moved)
    changes = [change for cause in after_facts for change in changed(cause, before_facts[cause], after_facts[cause])]
    if not moves and not changes:
        changes += changed("vendor", {"tree": old.digests.vendor}, {"tree": new.digests.vendor})
    return Comparison(_asked_first(moves), changes)


def beyond(upstream: Mapping[str, str], lock: Lock) -> Comparison:
    """Where a lock departs from the versions that Kubernetes itself requires."""
    shared = ((path, module) for path, module in lock.module.items() if upstream.get(path, "v0.0.0") != "v0.0.0")
    moves = [Move(path, upstream[path], _describe(module), module.via, module.linked) for path, module in shared]
    return Comparison(_asked_first([move for move in moves if move.old != move.new]), [])


def _asked_first(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: move.via not in ("recipe", "go.mod"))


def _describe(module: Module | None) -> str | None:
    if module is None:
        return None
    return f"{module.version} => {module.replace}" if module.replace else module.version


def _facts(lock: Lock, moved: set[str]) -> dict[str, dict[str, str]]:
    stamps = lock.kubernetes.stamp.variables if lock.kubernetes else {}
    return {
        "toolchain": {"go": lock.go.version} | {host: entry.h1 for host, entry in lock.go.toolchain.items()},
        "hash": {path: module.h1 for path, module in lock.module.items() if path not in moved},
        "flag": {name: str(value) for name, value in msgspec.structs.asdict(lock.flags).items()},
        "stamp": stamps | {"suffix": lock.source.suffix},
        "patch": {patch.file: patch.digest[:19] for patch in lock.patch},
        "program": {name: program.package for name, program in lock.program.items()},
        "source": {name: digest[:19] for name, digest in lock.digests.generated.items()},
    }
