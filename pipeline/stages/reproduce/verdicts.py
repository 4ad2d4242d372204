"""What `reproduce` concludes, and what that rests on."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.building import binarydiff
from pipeline.core.report import Verdict
from pipeline.core.text import listed
from pipeline.go import sumdb
from pipeline.project.changes import Change
from pipeline.project.recipe import KUBERNETES
from pipeline.stages.reproduce.subject import Subject
from pipeline.upstream import dating
from pipeline.upstream.build import stamp_of
from pipeline.upstream.rebuild import Rebuild
from pipeline.upstream.release import Release

_OTHER_CAUSES = "another commit, Go or build cache would do this too, as would a release that upstream built otherwise"


def of_claims(subject: Subject, published: Release, package: str) -> Iterator[Verdict]:
    """What the proxy and the release's own files say of the claims."""
    version, said = published.version, subject.claims
    if said and said.package != package:
        yield Verdict("claims", "failed", f"the {said.program} of {version} is {package}, and not {said.package}")
    if said and said.go != published.scripts.go:
        yield Verdict("claims", "failed", f"{version} names Go {published.scripts.go}, and not {said.go}")
    if said and said.committed != published.committed:
        times = f"{stamp_of(published.committed)}, and not at {stamp_of(said.committed)}"
        yield Verdict("commit", "failed", f"the proxy says that {version} was committed at {times}")
    elif not published.commit:
        yield Verdict("commit", "not checked", f"the proxy does not say whether {version} is {subject.commit}")
    elif subject.commit == published.commit:
        yield Verdict("commit", "ok", f"{version} is {subject.commit}, as the proxy says")
    else:
        commits = f"{published.commit}, and not {subject.commit}"
        yield Verdict("commit", "failed", f"the proxy says that {version} is {commits}")


def grounds(
    rebuild: Rebuild, modules: Sequence[str], environ: Mapping[str, str], *, is_go_installed: bool
) -> Iterator[Verdict]:
    """`modules` are Kubernetes' own. Their go.sum files vouch for the rest."""
    module = f"{KUBERNETES} {rebuild.version} is {rebuild.module_h1}"
    if unvouched := [path for path in modules if not sumdb.covers(path, environ)]:
        yield Verdict("module", "not checked", f"{module}; GOSUMDB is off for {listed(unvouched, 3)}")
    else:
        yield Verdict("module", "ok", f"{module}, as the checksum database says")
    go = f"Go {rebuild.go} is {rebuild.toolchain_h1}"
    if is_go_installed:
        yield Verdict("toolchain", "not checked", f"{go}: this machine's copy, not held against the checksum database")
    else:
        yield Verdict("toolchain", "ok", f"{go}, as the checksum database says")
    if rebuild.cache_was_empty:
        yield Verdict("cache", "ok", "the build cache was empty")
    else:
        yield Verdict("cache", "not checked", "the shared build cache was used; for proof, pass --empty-cache")


def conclusion(subject: Subject, rebuild: Rebuild, changes: list[Change]) -> Verdict:
    built = f"{subject._replace(date=rebuild.date)}, in {rebuild.sandbox}, gives sha256:{rebuild.sha256}"
    if not subject.sha256:
        guess = "" if subject.date else "; the date is a guess"
        return Verdict("rebuild", "not checked", f"{built}; no --sha256 was given to compare it with{guess}")
    if subject.sha256 == rebuild.sha256:
        return Verdict("rebuild", "ok", f"identical: {built}")
    detail = binarydiff.as_lines(changes)
    if not subject.file and not subject.date:
        detail.append(f"no date within {dating.WINDOW.seconds // 60} minutes of the commit gives that digest")
    elif not subject.date and any(change.name == ".note.go.buildid" for change in changes):
        detail.append("the file holds no date, and none within a day of the commit gives its build id")
    message = f"different: {built}, and not sha256:{subject.sha256}"
    return Verdict("rebuild", "failed", message, "\n".join([*detail, _OTHER_CAUSES]))
