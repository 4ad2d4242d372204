"""What a scan has to say besides the vulnerabilities that it found."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go.buildinfo import BuildInfo
from pipeline.vulnerabilities import matching, osv
from pipeline.vulnerabilities.matching import Subjects
from pipeline.vulnerabilities.osv import Advisory
from pipeline.vulnerabilities.vulnerability import Vulnerability


def of_outdated_binaries(
    binaries: Mapping[str, BuildInfo], advisories: Sequence[Advisory], platforms: Sequence[str]
) -> Iterator[Finding]:
    """A fix in the lock is not yet a fix in what was built."""
    for label, info in binaries.items():
        subjects = matching.subjects_in([info], {})
        found = (each for advisory in advisories for _, each in matching.matches(advisory, subjects, platforms))
        ids = sorted({vulnerability.id for vulnerability in found if vulnerability.is_open})
        if ids:
            message = f"{label} is of earlier inputs, and links what {listed(ids)} is about; run `schedforge build`"
            yield Finding("outdated-binary", "warning", message)


def of_expired_acceptances(vulnerabilities: Sequence[Vulnerability]) -> Iterator[Finding]:
    for found in vulnerabilities:
        if found.status == "acceptance expired":
            message = f"{found.id} was accepted {found.note}; fix it, or move `until` in the recipe"
            yield Finding("expired-acceptance", "warning", message, found.module)


def of_unknown_versions(subjects: Subjects, advisories: Sequence[Advisory]) -> Iterator[Finding]:
    """A fork or a folder is judged by the version that go.mod names, which may not be its own."""
    for path, candidates in subjects.items():
        for subject in candidates:
            if not (subject.is_guess and subject.linked and subject.version):
                continue
            message = f"a fork or a folder replaces {path}, and was judged as if it were {subject.version}"
            current = (advisory for advisory in advisories if path in advisory.modules and not advisory.withdrawn)
            others = [advisory.id for advisory in current if not advisory.fixes(path, subject.version)]
            if others:
                message += f"; as another version it may have {listed(others)}"
            yield Finding("not-checked", "warning", message, path)


def of_go_tools(go: str, advisories: Sequence[Advisory]) -> Iterator[Finding]:
    version = osv.stdlib_version(go)
    ids = [advisory.id for advisory in advisories if advisory.fixes(osv.TOOLCHAIN, version) and not advisory.withdrawn]
    if ids:
        yield Finding("toolchain", "note", f"the tools of Go {go}, which are not linked, have {listed(ids)}")
