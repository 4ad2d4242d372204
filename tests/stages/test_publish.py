import re
import shutil
import sys

import pytest
import yaml

from tests.support import releases, servers
from tests.support.needs import need
from tests.support.workspace import RELEASE, REPOSITORY

WORKFLOWS = REPOSITORY / ".github/workflows"


@pytest.mark.real
def test_publishing_again_sends_nothing_and_a_tag_moves_only_when_forced(released, registry):
    name, digest = releases.assert_published_digest_is_read_back(released, registry, "v1.37.2")
    space, publish = (
        released.at(DOCKER_CONFIG=registry.config),
        ("publish", "--json", "--repository", f"{registry.address}/team"),
    )
    assert space.ok(*publish).json == [{"name": name, "tag": "v1.37.2", "digest": digest, "blobs_sent": 0}]
    space.append("schedforge.toml", '[image]\nuser = "65532"\n')
    space.ok(*RELEASE)
    space.fails(1, *publish, saying=f"is already {digest}")
    assert space.ok(*publish, "--force").json[0]["blobs_sent"] == 1


@pytest.mark.real
def test_an_image_sits_on_a_pinned_base_with_a_user_and_files_of_its_own(released, registry, engine):
    name, digest = releases.assert_published_digest_is_read_back(released, registry, "v1.37.2")
    space = released.at(DOCKER_CONFIG=registry.config)
    space.write("profile.yaml", "ours")
    space.append(
        "schedforge.toml",
        f'[image]\nbase = "{name}@{digest}"\nuser = "65532"\nfiles = {{ "/etc/profile.yaml" = "profile.yaml" }}\n',
    )
    space.ok(*RELEASE, "--suffix", "based")
    space.ok("verify", "release")
    releases.assert_image_runs(space, engine, "localhost/kube-scheduler:v1.37.2-based", "v1.37.2-based")
    image = engine.api.inspect_image("localhost/kube-scheduler:v1.37.2-based")
    assert (len(image["RootFS"]["Layers"]), image["Config"]["User"]) == (2, "65532")
    assert image["Config"]["Labels"]["org.opencontainers.image.base.digest"] == digest
    space.edit("schedforge.toml", digest, f"sha256:{'0' * 64}")
    space.fails(2, *RELEASE, saying="has no image")


def test_a_damaged_release_or_a_missing_repository_is_not_published(released):
    released.fails(2, "publish", saying="--repository")
    released.append("release/THIRD_PARTY_NOTICES.txt", "x")
    released.fails(1, "publish", "--repository", "127.0.0.1:1", saying="damaged")


def test_init_offers_the_workflow_that_we_use_and_every_action_is_pinned(space):
    space.ok("init", "--workflow")
    assert space.read(".github/workflows/release.yml") == (WORKFLOWS / "release.yml").read_text()
    for workflow in WORKFLOWS.iterdir():
        assert all(
            re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", action) for action in re.findall(r"uses: (\S+)", workflow.read_text())
        )


@pytest.mark.real
def test_actionlint_passes(space):
    need("actionlint")
    assert space.call("actionlint", *WORKFLOWS.iterdir()).out == ""


@pytest.mark.real
def test_the_release_workflows_commands_run_in_order(built, registry, tmp_path):
    """Each job gets a fresh checkout; only its ./nox steps and its artifacts are played."""
    need("bwrap", "qemu-aarch64")
    key = servers.key_pair(tmp_path)
    built.prepend("schedforge.toml", 'platforms = ["linux/amd64", "linux/arm64"]\n')
    built.ok("init", "--workflow")
    values = {"TAG": "v1.37.2-acme.7", "COSIGN_KEY": key.private.read_text(), "REPOSITORY": f"{registry.address}/Team"}
    for name, job in yaml.safe_load(built.read(".github/workflows/release.yml"))["jobs"].items():
        for arch in job.get("strategy", {}).get("matrix", {}).get("arch", [""]):
            checkout = shutil.copytree(
                built.root, tmp_path / f"{name}-{arch}", ignore=shutil.ignore_patterns("build", "dist")
            )
            (checkout / ".venv").symlink_to(sys.prefix)
            runner = built.at(checkout, ARCH=arch, DOCKER_CONFIG=registry.config, **values)
            for step in job["steps"]:
                if "upload-artifact" in step.get("uses", ""):
                    shutil.copytree(
                        checkout / step["with"]["path"], tmp_path / "artifacts" / arch, copy_function=shutil.copyfile
                    )
                elif "download-artifact" in step.get("uses", ""):
                    shutil.copytree(tmp_path / "artifacts", checkout / step["with"]["path"])
                elif step.get("run", "").startswith("./nox"):
                    last = runner.call("bash", "-e", "-c", step["run"])
                    assert name != "release" or "building" not in last.err
    assert last.out.startswith(f"{registry.address}/team/kube-scheduler@sha256:")
    assert "kube-scheduler-linux-arm64" in runner.ok("verify", "release", "--key", key.public).lines("ok")


def test_an_image_that_the_checksums_no_longer_list_is_not_published(released):
    lines = released.read("release/SHA256SUMS").splitlines(True)
    released.write("release/SHA256SUMS", "".join(line for line in lines if ".oci.tar" not in line))
    released.fails(1, "publish", "--repository", "127.0.0.1:1", saying="oci.tar is not listed in SHA256SUMS")
