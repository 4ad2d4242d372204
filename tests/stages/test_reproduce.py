"""The published binaries here come from real git and `go install`, in a miniature of Kubernetes' repository."""

from pathlib import Path

import pytest

from pipeline.core import limits
from pipeline.core.digests import hash_file
from pipeline.go import elf
from tests.support import miniature, monorepo, servers
from tests.support.monorepo import Monorepo
from tests.support.needs import need
from tests.support.workspace import APP, flip_byte

SOON, LATER = "2026-08-01T10:00:01Z", "2026-08-01T10:02:55Z"
OTHER_COMMIT = "ab" * 20


@pytest.fixture
def release(space, upstream):
    need("go", "git")
    return lambda *arguments, **options: Monorepo.release(space, upstream, *arguments, **options)


@pytest.mark.parametrize("program", ["kube-scheduler", "mounter", "kube-aggregator", "kube-log-runner"])
def test_a_file_is_reproduced_from_itself_whether_or_not_it_holds_its_version_and_date(space, release, program):
    repository = release()
    published = repository.install(program, LATER)
    result = space.ok("reproduce", published, "--json")
    assert f"claims to be {program} v1.37.5 for linux/" in result.err
    facts = result.json["rebuild"]
    assert (facts["sha256"], facts["date"], facts["commit"]) == (hash_file(published), LATER, repository.commit)


@pytest.mark.parametrize(("program", "date"), [("kube-scheduler", LATER), ("mounter", monorepo.COMMITTED)])
def test_the_date_is_found_from_the_digest_and_gives_the_bytes_that_go_links(space, release, program, date):
    published = release().install(program, date)
    result = space.ok("reproduce", f"{program}@1.37.5", "--sha256", hash_file(published).upper(), "--output", "out")
    assert f"built {date}" in result.lines("ok           rebuild     identical")
    assert result.err.count("building ") == 1
    assert (space / "out").read_bytes() == published.read_bytes()


def test_a_release_candidate_for_another_platform_is_reproduced(space, release):
    published = release("v1.38.0-rc.1").install("kube-scheduler", LATER, GOARCH="s390x")
    options = ("--platform", "linux/s390x", "--sha256", hash_file(published))
    space.ok("reproduce", "kube-scheduler@v1.38.0-rc.1", *options)
    assert "for linux/s390x" in space.ok("reproduce", published).out


def test_a_date_that_was_given_is_not_searched_for_and_a_wrong_digest_fails(space, release):
    digest = hash_file(release().install("mounter", LATER))
    space.ok("reproduce", "mounter@v1.37.5", "--sha256", digest, "--date", "2026-08-01T12:02:55+02:00")
    assert "trying" not in space.fails(1, "reproduce", "mounter@v1.37.5", "--sha256", digest, "--date", SOON).err
    space.fails(1, "reproduce", "mounter@v1.37.5", "--sha256", "0" * 64, saying="no date within 60 minutes")


def test_the_verdict_says_what_it_rests_on_and_what_was_not_checked(space, release):
    release(gives_commit=False)
    space.fails(2, "reproduce", "mounter@v1.37.5", saying="pass --commit")
    result = space.ok("reproduce", "mounter@v1.37.5", "--commit", OTHER_COMMIT, "--json").json
    assert {verdict["status"] for verdict in result["verdicts"]} == {"not checked"}
    said = "\n".join(verdict["message"] for verdict in result["verdicts"])
    for words in (result["rebuild"]["module_h1"], result["rebuild"]["toolchain_h1"], "--empty-cache", "is a guess"):
        assert words in said


@pytest.mark.real
@pytest.mark.parametrize("sandbox", ["bwrap", "docker", "host"])
def test_each_sandbox_gives_the_same_bytes_from_an_empty_cache(space, release, engine, sandbox):
    published = release().install("kube-scheduler", SOON)
    result = space.at(DOCKER_HOST=engine.url).ok("reproduce", published, "--empty-cache", "--sandbox", sandbox)
    assert "the build cache was empty" in result.lines("ok")
    assert int(result.err.partition("compiling ")[2].split()[0]) > 20


@pytest.mark.parametrize("section", [".text", ".rodata", ".note.go.buildid", ".gopclntab"])
def test_one_flipped_byte_is_found_and_placed(space, release, section):
    published = release().install("kube-scheduler", LATER)
    with elf.opened(published) as binary:
        span = binary.sections[section]
    flip_byte(published, span[12 if section == ".gopclntab" else len(span) // 2])
    result = space.fails(1, "reproduce", published, "--json")
    assert [change["name"] for change in result.json["changes"]] == [section]
    assert "tamper" not in result.text


def test_a_build_with_other_flags_is_explained(space, release):
    published = release().install("kube-scheduler", LATER, "-tags=extra")
    space.fails(1, "reproduce", published, saying="flag -tags: extra -> selinux,lean")


@pytest.mark.parametrize(
    ("claim", "lie", "words"),
    [
        (lambda repository: repository.commit, OTHER_COMMIT, f"and not {OTHER_COMMIT}"),
        (lambda _: monorepo.COMMITTED, "2026-08-01T09:00:00Z", "and not at 2026-08-01T09:00:00Z"),
        (lambda _: f"go{miniature.GO}", "go1.26.0", "and not 1.26.0"),
        (lambda _: "/cluster/mounter", "/plugins/mounter", "and not k8s.io/kubernetes/plugins/mounter"),
    ],
)
def test_a_claim_that_the_release_contradicts_fails_with_no_build(space, release, claim, lie, words):
    repository = release()
    published = repository.install("mounter", SOON)
    published.write_bytes(published.read_bytes().replace(claim(repository).encode(), lie.encode()))
    result = space.fails(1, "reproduce", published)
    assert words in result.lines("failed")
    assert "building" not in result.err


def test_a_file_that_is_not_upstreams_own_is_refused_before_anything_is_fetched(app, release, upstream):
    repository = release()
    app.ok("lock")
    app.ok("build")
    whole = repository.install("mounter", SOON).read_bytes()
    vendors = repository.install("kube-scheduler", SOON, stamped_version="v1.37.5-eks-1a2b3c")
    unversioned = repository.install("kube-log-runner", SOON, "-buildvcs=false")
    repository.checkout.append("go.mod", "// ours\n")
    modified = repository.install("mounter", SOON)
    with app.write("huge", whole).open("r+b") as file:
        file.truncate(limits.BINARY_BYTES + 1)
    refusals = {
        vendors: "v1.37.5-eks-1a2b3c is a vendor's build",
        unversioned: "not built in a git checkout",
        modified: "built from a modified checkout",
        app.write("cgo", whole.replace(b"CGO_ENABLED=0", b"CGO_ENABLED=1")): "was built with cgo",
        app.write("plan9", whole.replace(b"GOOS=linux", b"GOOS=plan9")): "is for plan9/",
        app.write("patched", whole.replace(b"go1.26.", b"go1.26x")): "not an official release",
        app.write("undated", whole.replace(b"vcs.time=2", b"vcs.time= ")): "does not say when it was committed",
        app.write("cut", whole[: len(whole) // 2]): "cut off",
        app.write("page", "<html>"): "cannot be read as a Go binary",
        app.write("empty", ""): "cannot be read as a Go binary",
        "huge": "is larger than",
        APP: "schedforge verify --rebuild",
        "dist": "is not a file",
    }
    upstream.requests.clear()
    for file, words in refusals.items():
        app.fails(2, "reproduce", file, saying=words)
    app.fails(1, "reproduce", app.write("whole", whole), "--sha256", "0" * 64, saying="not the one that was given")
    app.fails(1, "reproduce", "whole", "--commit", OTHER_COMMIT, saying=f"claims the commit {repository.commit}")
    assert upstream.requests == []


def test_the_commit_is_the_proxys_and_not_what_a_local_build_left_in_gos_cache(space, release):
    repository = release()
    repository.checkout.git("commit", "--amend", "--message", "Ours")
    repository.checkout.git("tag", "--force", repository.version)
    space.fails(1, "reproduce", repository.install("mounter", SOON), saying=f"v1.37.5 is {repository.commit}, and not")


def test_a_proxy_that_gives_no_time_is_at_fault(space, release, upstream):
    published = release().install("mounter", SOON)
    upstream.overrides["v1.37.5.info"] = (200, b'{"Version": "v1.37.5"}')
    space.fails(3, "reproduce", published, saying="does not say when Kubernetes v1.37.5 was committed")


def test_releases_of_one_second_are_told_apart_by_their_commits_if_the_proxy_answers(space, release, upstream):
    published = release().install("kube-log-runner", SOON)
    release("v1.38.5", {"README.md": "Another."})
    assert "kube-log-runner v1.37.5" in space.ok("reproduce", published).lines("ok           rebuild")
    upstream.overrides["v1.37.5.info"] = (503, b"busy")
    space.fails(3, "reproduce", published, saying="the module proxy failed to answer")


def test_a_file_with_no_version_whose_commit_no_release_has_is_refused(space, release):
    published = release().install("kube-log-runner", SOON)
    published.write_bytes(published.read_bytes().replace(b"T10:00:00Z", b"T09:00:00Z"))
    space.fails(2, "reproduce", published, saying="name kube-log-runner@VERSION")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["kubelet@v1.37.5"], "kubelet is built with cgo"),
        (["kube-schedular@v1.37.5"], "these can be reproduced: kube-aggregator, kube-log-runner, kube-scheduler"),
        (["mounter@v1.37.5+k3s1"], "is a vendor's build"),
        (["mounter@v1.34.3"], "too old"),
        (["mounter@latest"], "give it in full"),
        (["mounter@v1.37.9"], "does not exist"),
        (["mounter@v1.37.2"], "does not give its programs"),
        (["mounter@v1.37.5", "--commit", "abc1234"], "all 40 hexadecimal digits"),
        (["mounter@v1.37.5", "--sha256", "abc"], "all 64 hexadecimal digits"),
        (["mounter@v1.37.5", "--date", "2026-08-01"], "with its time zone"),
        (["mounter@v1.37.5", "--date", "noon"], "is not a date"),
    ],
)
def test_a_bad_request_is_refused_with_no_build(space, release, arguments, words):
    release()
    assert "building" not in space.fails(2, "reproduce", *arguments, saying=words).err


def test_a_stamp_whose_value_is_unknown_is_refused(space, release):
    release(changes={"hack/lib/version.sh": monorepo.VERSION_SH + 'add_ldflag "builder" "$value"\n'})
    space.fails(2, "reproduce", "mounter@v1.37.5", saying="stamps its binaries with builder")


def test_a_go_that_cannot_be_had_is_refused(space, release):
    release(changes={".go-version": "1.26.99\n"})
    space.fails(3, "reproduce", "mounter@v1.37.5", saying="built by Go 1.26.99, which cannot be had")
    space.at(PATH="").fails(3, "reproduce", "mounter@v1.37.5", saying="none is installed")


def test_a_release_that_the_checksum_database_does_not_vouch_for_is_refused(space, release):
    release()
    wrong = f"h1:{'A' * 43}="
    lines = f"k8s.io/kubernetes v1.37.5 {wrong}\nk8s.io/kubernetes v1.37.5/go.mod {wrong}\n"
    with servers.checksum_database(lines) as database:
        space.at(GOSUMDB=database).fails(1, "reproduce", "mounter@v1.37.5", saying="checksum database recorded")


@pytest.mark.parametrize(
    "file",
    [
        "k8s.io/kubernetes@v1.37.5/cluster/mounter/main.go",
        "k8s.io/client-go@v0.37.5/pkg/version/base.go",
        "example.com/lib@v1.0.0/lib.go",
    ],
)
def test_an_edit_in_gos_module_cache_is_refused(space, release, file):
    release()
    space.ok("reproduce", "mounter@v1.37.5")
    cached = Path(space.env["GOMODCACHE"], file)
    cached.chmod(0o644)
    cached.write_text(cached.read_text() + "// edited\n")
    space.fails(1, "reproduce", "mounter@v1.37.5", saying="as it was published")


def test_only_our_own_output_is_replaced(space, release):
    published = release().install("mounter", SOON)
    for date in (LATER, SOON):
        space.ok("reproduce", "mounter@v1.37.5", "--date", date, "--output", "bin/mounter")
    wrong = ("--date", LATER, "--sha256", "0" * 64)
    space.fails(1, "reproduce", "mounter@v1.37.5", *wrong, "--output", "bin/mounter", saying="is left as it was")
    assert (space / "bin/mounter").read_bytes() == published.read_bytes()
    (space / "link").symlink_to("nowhere")
    for taken in (published, "link", "bin", "bin/mounter/below"):
        assert "building" not in space.fails(2, "reproduce", published, "--output", taken, saying="--output").err
