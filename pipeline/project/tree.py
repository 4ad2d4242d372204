"""A vendored module that has been checked against its lock: all that a build reads."""

from pathlib import Path
from typing import NamedTuple

from pipeline.core.digests import Listing, digest_of, tree_digest
from pipeline.project.lock import Lock

_MAKER = "schedforge"


class Tree(NamedTuple):
    lock: Lock
    folder: Path
    compiled: Listing  # the module's own files that reach a binary
    listing: Listing  # every file

    def with_suffix(self, suffix: str | None) -> "Tree":
        return self._replace(lock=self.lock.with_suffix(suffix))

    def build_id(self, program: str) -> str:
        return build_id(self.lock, self.compiled, program)

    @property
    def inputs(self) -> str:
        return inputs_digest(self.lock, self.compiled)


def inputs_digest(lock: Lock, compiled: Listing) -> str:
    """A digest of all that decides the binaries. It is the same on every host, whose toolchains agree."""
    programs = {name: _program_inputs(lock, name) for name in lock.program}
    stamp = lock.kubernetes.stamp if lock.kubernetes else None
    module = [lock.digests.go_mod, lock.digests.vendor, compiled]
    return digest_of([lock.go.version, lock.flags, stamp, programs, module])


def _program_inputs(lock: Lock, name: str) -> list[object]:
    program = lock.program[name]
    always: list[object] = [program.package, lock.code_version_of(name)]
    if not (program.version_tag or program.tags or program.variables):
        return always
    return [*always, lock.version_of(name), program.tags, lock.variables_of(name)]


def build_id(lock: Lock, compiled: Listing, program: str) -> str:
    """Constant for given inputs. Build info omits stamps and source, so they are named here for `diff`."""
    digests = {"source": _abridged(tree_digest(compiled)), "vendor": _abridged(lock.digests.vendor)}
    if variables := lock.variables_of(program):
        digests |= {"variables": _abridged(digest_of(variables)), "suffix": lock.source.suffix}
    fields = sorted((lock.stamps(program) | digests).items())
    return ",".join([_MAKER, *(f"{key}={value}" for key, value in fields)])


def parse_build_id(build_id: str) -> dict[str, str]:
    """Empty for a binary that we did not build."""
    maker, *fields = build_id.split(",")
    if maker != _MAKER:
        return {}
    pairs = (field.partition("=") for field in fields)
    return {key: value for key, _, value in pairs}


def _abridged(digest: str) -> str:
    return digest.removeprefix("sha256:")[:16]
