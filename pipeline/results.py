"""What the functions of `pipeline.api` return. Each result is frozen."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from pipeline.artifacts.dist import Binary
from pipeline.core.report import Finding, Verdict
from pipeline.project.changes import Change, VersionChange
from pipeline.project.lock import Lock
from pipeline.upstream.rebuild import Rebuild
from pipeline.vulnerabilities.vulnerability import Vulnerability


class Report(Struct, frozen=True, kw_only=True):
    """What every result has: the faults that were found, and what each check concluded."""

    findings: tuple[Finding, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether nothing failed. The verdicts say what was not checked."""
        has_error = any(finding.severity == "error" for finding in self.findings)
        return not has_error and not any(verdict.failed for verdict in self.verdicts)


class InitResult(Report, frozen=True, kw_only=True):
    written: tuple[Path, ...]
    advice: tuple[str, ...]


class Differences(Report, frozen=True, kw_only=True):
    version_changes: tuple[VersionChange, ...] = ()  # of modules
    other_changes: tuple[Change, ...] = ()


class LockResult(Differences, frozen=True, kw_only=True):
    lock: Lock | None = None  # None after `check=True`
    written: tuple[Path, ...] = ()


class VendorResult(Report, frozen=True, kw_only=True):
    folder: Path  # the vendored module
    file_count: int = 0  # 0 after `check=True`, or with a bundle


class BuildResult(Report, frozen=True, kw_only=True):
    folder: Path
    inputs: str  # a digest of all that decides the binaries
    binaries: Mapping[str, Binary]  # by path in `folder`, such as linux-amd64/kube-scheduler
    compiled: Mapping[str, int]  # how many packages, for each binary that had to be built


class ReleaseResult(Report, frozen=True, kw_only=True):
    folder: Path
    files: Mapping[str, str]  # each one's SHA-256; empty if a check failed, and nothing was written
    signed: bool


class PublishedImage(Struct, frozen=True):
    name: str
    tag: str
    digest: str
    blobs_sent: int


class PublishResult(Report, frozen=True, kw_only=True):
    images: tuple[PublishedImage, ...]


class VerifyResult(Report, frozen=True, kw_only=True):
    path: Path  # what was judged


class ReproduceResult(Differences, frozen=True, kw_only=True):
    """Its changes are those from the file to the rebuild."""

    rebuild: Rebuild | None  # None if a claim was found false, and nothing was built


class ResolvedVersion(Struct, frozen=True):
    module: str
    query: str
    version: str
    time: datetime | None
    commit: str | None  # in full where the proxy gives it, else the 12 digits of a pseudo-version


class ResolveResult(Report, frozen=True, kw_only=True):
    answers: tuple[ResolvedVersion, ...]


class OutdatedResult(Differences, frozen=True, kw_only=True):
    """Its changes are those of asking every query again, with Kubernetes at its newest patch."""

    available: tuple[VersionChange, ...]  # each module's newest version; for Kubernetes, within its minor
    newer_line: str | None  # a Kubernetes release of a later minor


class AuditResult(Report, frozen=True, kw_only=True):
    path: Path  # of the go.mod
    not_checked: tuple[str, ...] = ()  # the rules that were left out
    removed: int = 0  # how many `replace` lines the fix takes out
    diff: str = ""  # the fix


class ScanResult(Differences, frozen=True, kw_only=True):
    """Its findings are one for each vulnerability, then the notes. Its changes are those that `fix=True` made."""

    lock: Lock
    lock_file: str  # its path in the project
    vulnerabilities: tuple[Vulnerability, ...]
    notes: tuple[Finding, ...]
    database_modified: datetime
    database_age: str  # in words
    reachability_not_checked: str | None  # why not

    def sarif(self) -> str:
        from pipeline.vulnerabilities import sarif

        return sarif.dump(self.vulnerabilities, self.lock_file).decode()

    def openvex(self) -> str:
        from pipeline.vulnerabilities import openvex

        return openvex.dump(self.vulnerabilities, self.lock, datetime.now(UTC).replace(microsecond=0)).decode()


class CacheResult(Report, frozen=True, kw_only=True):
    path: Path
    sizes: Mapping[str, int]  # in bytes, for each part
