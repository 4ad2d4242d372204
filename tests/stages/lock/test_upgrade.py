"""`lock --upgrade` moves nothing backwards unless asked."""

import pytest

from tests.support import miniature

LIB = "example.com/lib"


@pytest.mark.parametrize("after", ["", "v1.2.0"], ids=["a lower version", "a higher version of an earlier commit"])
def test_a_proxys_stale_answer_for_a_branch_is_taken_only_when_asked(app, upstream, after):
    locked = upstream.commit(LIB, "b" * 40, miniature.library("new"), after="v1.1.0", day=2, names=["main"])
    app.write("main.go", miniature.importing(LIB))
    app.append("schedforge.toml", f'[require]\n"{LIB}" = "main"\n')
    app.ok("lock")
    older = upstream.commit(LIB, "a" * 40, miniature.library("old"), after=after, names=["main"])
    assert f"warning: {LIB} stays at {locked}" in app.ok("lock", "--upgrade").err
    assert app.lock.module[LIB].version == locked
    app.ok("lock", "--upgrade", "--allow-downgrade")
    assert app.lock.module[LIB].version == older


def test_a_mirror_that_lacks_the_newest_patch_does_not_move_kubernetes_back(project, upstream):
    project.edit("schedforge.toml", '"v1.37.2"', '"1.37"')
    project.ok("lock")
    upstream.files["/k8s.io/kubernetes/@v/list"] = b"v1.37.1\n"
    assert "stays at v1.37.2" in project.ok("lock", "--upgrade").err
    assert project.lock.kubernetes.version == "v1.37.2"


def test_a_module_that_was_raised_stays_raised_through_an_upgrade_to_the_next_patch(project, upstream):
    tags = upstream.files["/k8s.io/kubernetes/@v/list"]
    upstream.files["/k8s.io/kubernetes/@v/list"] = b"v1.37.1\n"
    project.edit("schedforge.toml", '"v1.37.2"', '"1.37"')
    project.ok("lock")
    project.ok("lock", "--upgrade", LIB)
    upstream.files["/k8s.io/kubernetes/@v/list"] = tags
    project.ok("lock", "--upgrade")
    versions = {path: module.version for path, module in project.lock.module.items()}
    assert (versions["k8s.io/kubernetes"], versions["k8s.io/apiserver"], versions[LIB]) == (
        "v1.37.2",
        "v0.37.2",
        "v1.2.0",
    )
