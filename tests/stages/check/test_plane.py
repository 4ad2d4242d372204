"""Choosing, building and keeping a control plane. The miniature's programs only print; the real ones are in e2e/."""

import shutil

import pytest

from pipeline.building.compiling import Options
from pipeline.core import machine
from pipeline.stages.check import plane
from pipeline.stages.lock import planned
from pipeline.testcluster import store
from tests.support import miniature
from tests.support.workspace import flip_byte


@pytest.fixture
def bare(built, tmp_path):
    """On a machine with Go alone. The cache is shared with other tests, so its control planes are taken out."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/go").symlink_to(shutil.which("go"))
    space = built.at(PATH=tmp_path / "bin")
    shutil.rmtree(space.context.cache.root / store.AREA, ignore_errors=True)
    return space


def install(space, version):
    for name in ("etcd", "kube-apiserver"):
        space.write(f"../bin/{name}", f"#!/bin/sh\necho Kubernetes {version}\n").chmod(0o755)


@pytest.mark.parametrize(
    ("version", "origin", "is_taken"),
    [("v1.34.3", None, True), ("v1.33.9", None, False), (None, None, False), ("v1.37.2", "built", False)],
)
def test_installed_programs_are_the_default_where_they_suit(bare, version, origin, is_taken):
    if version:
        install(bare, version)
    assert bool(plane.installed(bare.lock, origin, bare.context)) == is_taken


def test_installed_programs_that_were_asked_for_are_never_replaced_by_a_build(bare):
    check = ("check", "--cluster", "--control-plane", "installed")
    bare.fails(3, *check, saying="etcd is not installed")
    install(bare, "v1.33.9")
    bare.fails(3, *check, saying="kube-apiserver 1.33 is too old for a 1.37 scheduler")
    install(bare, "; exit 1")
    bare.fails(3, *check, saying="kube-apiserver does not run")


def test_a_control_plane_is_built_once_for_the_projects_release_and_again_if_it_is_damaged(bare):
    first = bare.fails(3, "check", "--cluster", saying="did not start").err
    assert first.index("for Kubernetes v1.37.2, once: about") < first.index("/etcd")
    assert "once: about" not in bare.fails(3, "check", "--cluster").err
    assert f"a control plane for v1.37.2, built by Go {miniature.GO}" in bare.ok("doctor", "--offline").lines("ok")
    assert bare.ok("cache", "--json").json["sizes"]["control-plane"] > 1000

    folder = store.place(bare.context.cache, "v1.37.2", bare.lock.pin(machine.host()))
    flip_byte(folder / "kube-apiserver")
    assert "a control plane for" not in bare.ok("doctor", "--offline").out
    programs = plane.built(bare.lock, planned, bare.context, Options())
    assert bare.call(programs.apiserver).err == "v1.37.2\n"
    assert bare.call(programs.etcd).err == "etcd v3.7.0\n"
    assert (folder / "kube-controller-manager").exists()


def test_a_project_with_no_scheduler_is_refused_before_it_is_built(app):
    app.ok("lock")
    assert "building" not in app.fails(2, "check", "--cluster", saying="builds no scheduler").err
    assert "--control-plane is not used without --cluster" in app.ok("check", "--control-plane", "built").err
