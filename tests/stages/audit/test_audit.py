import os
from collections import Counter
from pathlib import Path

import pytest

from pipeline.go import modfile
from tests.support import miniature

LIB = "example.com/lib"


def audit(space, body, *options):
    space.write("go.mod", f"module a.com/m\ngo 1.25.0\n{body}\n")
    result = space.run("audit", "--json", *options)
    return result.code, [(finding["rule"], finding["line"]) for finding in result.json["findings"]]


@pytest.mark.parametrize(
    ("body", "code", "expected"),
    [
        ("require a.com/x v1.0.0", 0, []),
        (
            "replace a.com/x => ../x\nreplace a.com/y => a.com/y v1.0.0\nreplace a.com/z => b.com/z v1.0.0",
            0,
            [("replace-local", 3), ("replace-pin", 4), ("replace-fork", 5)],
        ),
        (
            "require a.com/x v0.0.0\nrequire a.com/y v0.0.0-00010101000000-000000000000",
            1,
            [("placeholder-version", 3), ("placeholder-version", 4)],
        ),
        (
            "require k8s.io/api v0.37.2\nrequire k8s.io/kms v0.36.1\nrequire k8s.io/client-go v0.37.0",
            1,
            [("staging-skew", 4)],
        ),
        (
            "require k8s.io/api v0.37.2\nrequire k8s.io/kms v0.36.1\nreplace k8s.io/kms => k8s.io/kms v0.37.2",
            0,
            [("replace-pin", 5)],
        ),
        ("require k8s.io/api v0.37.2\nreplace k8s.io/kms => k8s.io/kms v0.31.0", 0, [("replace-pin", 4)]),
        (
            "require k8s.io/kubernetes v1.37.2\nrequire k8s.io/api v0.36.1\nrequire k8s.io/kms v0.36.1",
            1,
            [("staging-skew", 4), ("staging-skew", 5)],
        ),
        (
            "require k8s.io/kubernetes v1.36.3\nrequire k8s.io/api v0.36.1\nrequire k8s.io/kms v0.37.2",
            1,
            [("staging-skew", 5)],
        ),
        (
            "require k8s.io/kubernetes v1.37.2\nrequire k8s.io/api v0.36.1\nreplace k8s.io/kubernetes => b.io/k v1.0.0",
            0,
            [("replace-fork", 5)],
        ),
        ("require a.com/x v0.0.0-20251301101010-d35f8a1c6e92", 1, [("bad-pseudo-version", 3)]),
        ("require a.com/x v0.0.0-20250611140000-9c2e7f1", 1, [("bad-pseudo-version", 3)]),
        ("require a.com/x v1.34.2-20250611140000-9c2e7f1ab403", 1, [("bad-pseudo-version", 3)]),
    ],
)
def test_offline_rules(space, upstream, body, code, expected):
    assert audit(space, body, "--offline") == (code, expected)
    assert "not checked offline: retracted, go-version" in space.run("audit", "--offline").err
    assert upstream.requests == []


def test_rules_that_need_a_proxy(space, upstream):
    upstream.publish(LIB, "v1.3.0", go_mod="retract v1.1.0\n")
    real = upstream.commit("example.com/head", "a" * 40, go="1.21")
    body = f"require {LIB} v1.1.0\nrequire example.com/head {real.replace('0701', '0702')}"
    assert audit(space, body) == (1, [("go-version", 2), ("retracted", 3), ("bad-pseudo-version", 4)])
    assert audit(space, f"require example.com/head {real}") == (0, [])
    assert audit(space, f"require example.com/private {real}") == (0, [("not-checked", 3)])


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("name", "code", "counts"),
    [
        ("kube-scheduler-3368d64", 1, {"replace-local": 10, "placeholder-version": 7}),
        ("kube-scheduler-3e0a797", 0, {}),
        ("apiserver-network-proxy-v0.36.0", 0, {"replace-local": 1}),
        ("scheduler-plugins-903da7d", 0, {"replace-pin": 33}),
    ],
)
def test_public_go_mods(space, name, code, counts):
    """Each is the go.mod of that Kubernetes repository at that commit or tag."""
    if not (folder := os.environ.get("PUBLIC_GO_MODS")):
        pytest.skip("set PUBLIC_GO_MODS to a folder that holds these files")
    result = space.run("audit", "--offline", "--json", Path(folder, f"{name}.mod"))
    assert (result.code, Counter(finding["rule"] for finding in result.json["findings"])) == (code, counts)


def linked(space):
    return set(
        space.call(
            "go", "list", "-deps", "-f={{with .Module}}{{with or .Replace .}}{{.Path}}@{{.Version}}{{end}}{{end}}"
        ).out.split()
    )


def test_fix_leaves_no_replace_and_links_the_same_modules(usual):
    before, original = linked(usual), usual.listing()
    assert "-\tk8s.io/apiserver => k8s.io/apiserver v0.37.2" in usual.ok("audit", "--fix", "--diff").out
    assert usual.listing() == original
    usual.ok("audit", "--fix")
    assert modfile.read(usual / "go.mod").replaces == []
    assert linked(usual) == before
    assert usual.read("go.mod").startswith("// Our scheduler.\n")
    assert "// the release" in usual.read("go.mod")
    usual.call("go", "mod", "tidy")
    assert usual.ok("audit", "--offline").out == ""


def test_a_fork_and_a_pin_that_holds_a_module_down_stay(usual, upstream):
    upstream.publish(
        "example.com/fork",
        "v0.1.0",
        {"client/c.go": 'package client\nconst Version = ""', "go.mod": f"module {miniature.CLIENT}"},
    )
    usual.append("go.mod", f"replace {LIB} => {LIB} v1.0.0\nreplace {miniature.CLIENT} => example.com/fork v0.1.0\n")
    usual.call("go", "mod", "tidy")
    report = usual.ok("audit", "--fix").out
    assert "v1.0.0 is below the v1.1.0" in report
    assert [entry.old for entry in modfile.read(usual / "go.mod").replaces] == [LIB, miniature.CLIENT]


def test_a_sibling_becomes_a_pseudo_version_unless_that_moves_something_else(usual, upstream):
    source = miniature.library("", "sibling")
    usual.write("../sibling/go.mod", "module example.com/sibling\n")
    usual.write("../sibling/sibling.go", source["sibling.go"])
    usual.write("more.go", 'package main\nimport _ "example.com/sibling"\n')
    usual.append("go.mod", "replace example.com/sibling => ../sibling\n")
    usual.call("go", "mod", "tidy")
    upstream.commit("example.com/sibling", "b" * 40, source, day=2, go_mod=f"require {LIB} v1.2.0\n", names=["next"])
    wanted = upstream.commit("example.com/sibling", "a" * 40, source, names=["main"])
    original = usual.listing()
    usual.fails(1, "audit", "--fix", "--sibling", "next", saying=f"{LIB} v1.1.0 would become {LIB} v1.2.0")
    assert usual.listing() == original
    usual.ok("audit", "--fix", "--sibling", "example.com/sibling@main")
    assert f"example.com/sibling@{wanted}" in linked(usual)
