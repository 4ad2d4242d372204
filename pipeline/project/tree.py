"""A vendored module that has been checked against its lock: all that a build reads."""

from pathlib import Path
from typing import NamedTuple

from pipeline.core.digests import Listing, digest_of, tree_digest
from pipeline.project.lock import Lock


class Tree(NamedTuple):
    lock: Lock
    folder: Path
    compiled: Listing  # the module's own files that reach a binary
    listing: Listing  # every file

    def with_suffix(self, suffix: str | None) -> "Tree":
        return self._replace(lock=self.lock.with_suffix(suffix))

    def build_id(self, program: str) -> str:
        """Constant for given inputs. Build info omits stamps and source, so they are named here for `diff`."""
        source, vendor = tree_digest(self.compiled), self.lock.digests.vendor
        fields = self.lock.stamps(program) | {"source": source[7:23], "vendor": vendor[7:23]}
        return ",".join(["schedforge", *(f"{key}={value}" for key, value in sorted(fields.items()))])

    @property
    def inputs(self) -> str:
        """A digest of all that decides the binaries. It is the same on every host, whose toolchains agree."""
        lock = self.lock
        programs = {name: (program.package, lock.version_of(name)) for name, program in lock.program.items()}
        stamp = lock.kubernetes.stamp if lock.kubernetes else None
        module = [lock.digests.go_mod, lock.digests.vendor, self.compiled]
        return digest_of([lock.go.version, lock.flags, stamp, programs, module])


def parse_build_id(build_id: str) -> dict[str, str]:
    """Empty for a binary that we did not build."""
    maker, *fields = build_id.split(",")
    return dict(field.partition("=")[::2] for field in fields) if maker == "schedforge" else {}
