"""Kubernetes' real binaries. The digests are those that kubernetes/kops records from the official downloads."""

import os
import shutil

import pytest

from pipeline.core.digests import hash_file
from tests.support.needs import go_env, lacking, need
from tests.support.workspace import flip_byte

RELEASE = ("--commit", "f78e722310e50bcaca9276be22276d9e91d91308", "--platform", "linux/amd64")
PUBLISHED = {
    "mounter": "e01ed6e5e84be8c85d72e85959b149b7af77eda4741b54c458c05119054e5ff1",
    "kube-log-runner": "4cb0ca2962736e44f2524e7b69c85ca0bbd1c2fc05f016c50eb9738a3d954b3f",
    "kube-scheduler": "8d10dfc64de70b1670cc1ce52701eb6a219c0905a95bdde608edc5432f9eca43",
}


@pytest.fixture
def auditor(clone, engine):
    need("bwrap")
    if go_env("GOVERSION") != "go1.26.8":
        lacking("Kubernetes v1.37.1 was built by Go 1.26.8, and no test fetches a toolchain")
    return clone(DOCKER_HOST=engine.url)


def reproduce(space, program, sandbox):
    options = ("--sha256", PUBLISHED[program], "--sandbox", sandbox, "--output", program)
    space.ok("reproduce", f"{program}@v1.37.1", *RELEASE, *options)
    assert hash_file(space / program) == PUBLISHED[program]


@pytest.mark.real
@pytest.mark.parametrize("sandbox", ["bwrap", "docker"])
def test_mounter_has_its_published_digest(auditor, sandbox):
    reproduce(auditor, "mounter", sandbox)


@pytest.mark.real
def test_a_program_that_was_linked_minutes_later_and_holds_no_date_has_its_published_digest(auditor):
    reproduce(auditor, "kube-log-runner", "bwrap")


@pytest.mark.acceptance
@pytest.mark.parametrize("sandbox", ["bwrap", "docker"])
def test_the_scheduler_has_its_published_digest_and_is_accepted_until_a_byte_is_flipped(auditor, sandbox):
    reproduce(auditor, "kube-scheduler", sandbox)
    assert "identical" in auditor.ok("reproduce", "kube-scheduler", "--sandbox", sandbox).lines("ok")
    flip_byte(auditor / "kube-scheduler")
    auditor.fails(1, "reproduce", "kube-scheduler", "--sandbox", sandbox, saying="section .")


@pytest.mark.acceptance
def test_a_pod_is_bound_with_no_etcd_or_kube_apiserver_installed(stock):
    folders = os.environ["PATH"].split(os.pathsep)
    without = [
        path for path in folders if not any(shutil.which(name, path=path) for name in ("etcd", "kube-apiserver"))
    ]
    bare = stock.at(PATH=os.pathsep.join(without))
    bare.env.pop("KUBEBUILDER_ASSETS", None)
    assert "bound a pod to check-" in bare.ok("check", "--cluster").lines("ok")
    again = bare.ok("check", "--cluster")
    assert "on Kubernetes 1.37" in again.lines("ok")
    assert "building" not in again.err
