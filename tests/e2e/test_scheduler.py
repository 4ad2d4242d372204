"""The real kube-scheduler. Builds that start from nothing say so in their names."""

import difflib
import json

import pytest

from pipeline.artifacts import checksums
from pipeline.core.digests import hash_file
from pipeline.go.command import json_stream
from pipeline.stages.scan import reachability
from tests.stages.test_build import HOSTILE
from tests.support import releases, servers
from tests.support.needs import need
from tests.support.workspace import NATIVE, REPOSITORY, SCHEDULER

RELEASE = ("release", "--platform", NATIVE.replace("-", "/"))
UTILS = "v0.0.0-20260707023825-cf1189d6abe3"
VULNDB = "golang.org/x/vulndb@v0.0.0-20261105234957-e22db6528018"


def recorded(platform=NATIVE):
    return checksums.read(REPOSITORY / "lockfiles/SHA256SUMS").hashes[f"{platform}/kube-scheduler"]


def assert_cold_and_recorded(space, result):
    assert result["compiled"][f"{NATIVE}/kube-scheduler"] > 1400
    assert hash_file(space / SCHEDULER) == recorded()


@pytest.fixture(scope="module")
def stranger(clone, tmp_path_factory):
    """A cold build with all that could differ made different."""
    space = clone(".", SCHEDFORGE_CACHE_DIR=tmp_path_factory.mktemp("émpty cache"), **HOSTILE)
    space.write("../go.work", "go 1.26.0\n\ngodebug panicnil=1\n")
    with space.spawn("build", "--json", "--sandbox", "host", umask=0o077) as process:
        out, err = process.communicate()
    assert process.returncode == 0, err
    return space, json.loads(out)


@pytest.mark.real
def test_the_stock_scheduler_is_as_pinned_and_recorded(stock):
    assert stock.call(stock / SCHEDULER, "--version").out == "Kubernetes v1.37.2\n"
    info = stock.call("go", "version", "-m", SCHEDULER).out
    assert "go1.26.8" in info
    assert "konnectivity-client\tv0.36.0" in info
    assert "=>" not in info
    assert "has the digest in lockfiles/SHA256SUMS" in stock.ok("verify").lines("ok")


@pytest.mark.real
def test_the_stock_scheduler_binds_a_pod_with_the_stock_rights(stock):
    need("etcd", "kube-apiserver")
    assert "system:kube-scheduler was refused nothing" in stock.ok("check", "--cluster").lines("ok")


@pytest.mark.real
@pytest.mark.parametrize("project", [".", "examples/kubernetes-1.36", "examples/konnectivity", "examples/rack-spread"])
def test_locking_a_shipped_project_changes_nothing(clone, project):
    assert "nothing changed" in clone(project).ok("lock").err


@pytest.mark.real
def test_cold_a_stranger_gets_the_recorded_digest(stranger):
    assert_cold_and_recorded(*stranger)


@pytest.mark.real
def test_two_releases_are_the_same_and_other_tools_accept_them(stock, stranger, engine, registry, tmp_path):
    key, other = servers.key_pair(tmp_path), stranger[0]
    stock.ok(*RELEASE, "--key", key.private)
    other.ok(*RELEASE, "--sandbox", "host")
    assert stock.read("release/SHA256SUMS") == other.read("release/SHA256SUMS")
    stock.at(PATH="").ok("verify", "release", "--key", key.public)
    releases.assert_cosign_accepts(stock, key.public)
    releases.assert_sboms_are_valid(stock)
    releases.assert_sboms_list_what_syft_finds(stock)
    releases.assert_image_runs(stock, engine, "localhost/kube-scheduler:v1.37.2", "v1.37.2")
    releases.assert_published_digest_is_read_back(stock, registry, "v1.37.2")


@pytest.mark.real
def test_a_patch_to_a_staging_module_changes_what_the_binary_does(stock, clone):
    space, name = clone("."), "k8s.io/component-base/cli/run.go"
    old = stock.read(f"build/module/vendor/{name}")
    opening = "func Run(cmd *cobra.Command) int {\n"
    new = old.replace(opening, f'{opening}\tprintln("carrying a patch")\n')
    paths = (f"{side}/staging/src/{name}" for side in "ab")
    space.write("0001.patch", "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *paths)))
    space.append("schedforge.toml", '[[patch]]\nfile = "0001.patch"\n')
    space.ok("lock")
    assert "k8s.io/component-base is patched" in space.ok("check").out
    assert space.call(space / SCHEDULER, "--version").err == "carrying a patch\n"


@pytest.mark.real
def test_a_pseudo_version_is_locked_and_linked(clone):
    space = clone(".")
    space.append("schedforge.toml", f'[require]\n"k8s.io/utils" = "{UTILS}"\n')
    assert UTILS in space.ok("lock").out
    space.ok("check")
    assert f"k8s.io/utils\t{UTILS}" in space.call("go", "version", "-m", SCHEDULER).out


@pytest.mark.acceptance
def test_the_1_36_example_builds_and_passes_check(clone):
    space = clone("examples/kubernetes-1.36")
    assert "prints Kubernetes v1.36.3" in space.ok("check").lines("ok")
    assert "konnectivity-client\tv0.36.0" in space.call("go", "version", "-m", SCHEDULER).out


@pytest.mark.acceptance
def test_the_arm64_binary_is_as_recorded_and_passes_check_under_qemu(clone):
    need("qemu-aarch64")
    space = clone(".")
    assert "prints Kubernetes v1.37.2" in space.ok("check", "--platform", "linux/arm64").lines("ok")
    assert hash_file(space / "dist/linux-arm64/kube-scheduler") == recorded("linux-arm64")


@pytest.mark.acceptance
def test_cold_a_bundle_gives_the_recorded_digest_in_docker_with_no_go_and_no_network(clone, tmp_path):
    need("dockerd")
    clone(".").ok("vendor", "--bundle", tmp_path / "bundle.tar")
    with servers.docker_engine() as engine:
        far = clone(PATH="", GOPROXY="off", DOCKER_HOST=engine.url, SCHEDFORGE_CACHE_DIR=tmp_path / "cache")
        assert_cold_and_recorded(
            far, far.ok("build", "--json", "--sandbox", "docker", "--bundle", tmp_path / "bundle.tar").json
        )


def real_advisories(space):
    return json.loads(space.call("go", "mod", "download", "-json", VULNDB, cwd="..").out)["Dir"] + "/data/osv"


@pytest.mark.acceptance
def test_scan_and_govulncheck_name_the_same_advisories(clone, real_cache):
    space = clone(".")
    space.edit("schedforge.toml", ', "linux/arm64"', "")
    database = real_advisories(space)
    ours = space.run("scan", "--json", "--db", database).json["vulnerabilities"]
    govulncheck = max(real_cache.glob("tools/*/dist/*/govulncheck"))
    tags = ",".join(space.lock.flags.tags)
    printed = space.at(CGO_ENABLED=0).call(
        govulncheck, "-format=json", f"-tags={tags}", f"-db=file://{database}", "./...", cwd="build/module"
    )
    theirs = reachability.furthest(message["finding"] for message in json_stream(printed.out) if "finding" in message)
    assert {(entry["id"], entry["module"]) for entry in ours} == theirs.keys() != set()
    # govulncheck does not look at an advisory's platforms, and we do.
    assert all(e["level"] == theirs[e["id"], e["module"]].level for e in ours if "other platforms" not in e["note"])


@pytest.mark.acceptance
def test_a_real_finding_is_cleared_by_fix_and_build(clone):
    space = clone(".")
    ticket = ("scan", "--no-reachability", "--db", real_advisories(space), "GO-2026-6107")
    space.fails(1, *ticket, saying="go.etcd.io/etcd/client/pkg/v3")
    assert "not affected" in space.ok(*ticket, "--fix").out
    space.ok("check")
    assert "go.etcd.io/etcd/client/pkg/v3\tv3.7.1" in space.call("go", "version", "-m", SCHEDULER).out
