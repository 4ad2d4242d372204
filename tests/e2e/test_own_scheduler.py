"""Users' own schedulers, on a real API server."""

import re

import pytest

from pipeline.go import buildinfo
from pipeline.stages.check.cluster import scheduling
from pipeline.testcluster import controlplane
from pipeline.testcluster.client import wait_for
from tests.support.needs import need
from tests.support.workspace import REPOSITORY, SCHEDULER

TYPED_PLUGIN = """package plain

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
)

func New(_ context.Context, args runtime.Object, _ fwk.Handle) (fwk.Plugin, error) {
	return nil, fmt.Errorf("got %T", args)
}
"""

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("stock")]


@pytest.fixture(autouse=True)
def _control_plane_is_installed():
    need("etcd", "kube-apiserver")


@pytest.fixture(scope="module")
def demo(clone):
    """From an empty folder, by the first commands of the plugin page."""
    space = clone()
    commands = re.search(r"```sh\n(.*?)```", (REPOSITORY / "docs/plugins.md").read_text(), re.DOTALL)[1]
    return space, [space.ok(*command.split()[1:]) for command in commands.splitlines()][-1]


def test_the_plugin_pages_commands_end_with_a_pod_bound_by_the_new_profile(demo):
    space, checked = demo
    for words in (
        "go test ./demo/...",
        "profile demo-scheduler bound a pod",
        "kube-system/demo-scheduler was refused nothing",
    ):
        assert words in checked.lines("ok")
    assert space.call("gofmt", "-l", "demo", "cmd").out == ""
    assert "k8s.io/kube-scheduler/framework" in space.call("go", "list", "-test", "-deps", "./...").out


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (
            "deploy/profile.yaml",
            "name: Demo\n            weight",
            "name: Nope\n            weight",
            '"Nope" does not exist',
        ),
        ("deploy/profile.yaml", "label: example.com/preferred", "lable: x", "the argument label is required"),
        ("deploy/profile.yaml", "k8s.io/v1", "k8s.io/v1beta3", "v1beta3"),
        (
            "deploy/rbac.yaml",
            "resourceNames: [demo-scheduler]",
            "resourceNames: [other]",
            "may not get leases.coordination.k8s.io",
        ),
        (
            "deploy/profile.yaml",
            "  enabled:",
            "  disabled: [{name: NodeResourcesFit}]\n        enabled:",
            "cannot fit: bound it",
        ),
        ("deploy/rbac.yaml", "verbs:", "verbz:", "Role demo-scheduler-lease"),
    ],
)
def test_what_would_fail_in_a_cluster_fails_here_and_is_named(demo, file, old, new, words):
    space, original = demo[0], demo[0].read(file)
    space.edit(file, old, new)
    space.edit("schedforge.toml", "tests =", "# tests =")
    try:
        options = ["--cluster"] if "rbac" in file or "fit" in words else []
        failed = space.fails(1, "check", *options).lines("failed")
        assert words in failed
        # A scheduler that cannot take its lease never starts to schedule.
        assert ("bound no pod" in failed) == ("leases" in words)
    finally:
        space.write(file, original)


def test_rack_spread_places_pods_where_the_default_profile_does_not(clone):
    space = clone("examples/rack-spread")
    space.ok("check")
    profiles = space.read("deploy/profiles.yaml") + "  - schedulerName: default-scheduler\n"
    with (
        controlplane.start_installed(space.context) as plane,
        scheduling(space / SCHEDULER, space.lock, plane, plane.stock_token, profiles, space.context),
    ):
        # The default profile goes where there is most room, which is rack a.
        for node, cpus in (("a1", 64), ("a2", 64), ("a3", 64), ("b1", 2), ("c1", 2)):
            plane.api.add_node(node, {"example.com/rack": node[0]}, cpus)

        def racks(profile, count):
            placed = []
            for name in (f"{profile}-{n}" for n in range(count)):
                plane.api.add_pod(name, profile, "1" if profile == "default-scheduler" else "500m", {"app": profile})
                placed.append(wait_for(lambda name=name: plane.api.placement(name), 30)[0][:1])
            return sorted(placed)

        assert racks("default-scheduler", 3) == ["a", "a", "a"]
        assert racks("rack-spread", 3) == ["a", "b", "c"]
        assert racks("rack-strict", 4) == ["", "a", "b", "c"]


@pytest.fixture
def usual(stock, clone):
    """Its own main, a second command, typed arguments, a CRD, and every staging module replaced."""
    space = clone("tests/e2e/adopted")
    space.append("go.mod", "".join(f"replace {path} => {path} v0.37.2\n" for path in stock.lock.kubernetes.staging))
    space.call("go", "get", "-t", "./...")
    return space


def test_a_module_in_the_usual_style_is_adopted_and_binds_a_pod(usual):
    assert "example.com/plugins/cmd/controller" in usual.ok("init").err
    usual.prepend("schedforge.toml", 'configs = ["profile.yaml"]\nmanifests = ["quota.yaml"]\n')
    usual.ok("lock")
    checked = usual.ok("check", "--cluster")
    assert "profile.yaml: a plugin's constructor needs an API server" in checked.lines("not checked")
    assert "profile quota bound a pod" in checked.lines("ok")


def test_typed_arguments_reach_a_plugin_through_the_scheme_that_imports_registers(clone):
    space = clone("tests/e2e/adopted")
    space.write("plain/plain.go", TYPED_PLUGIN)
    header = 'go = "1.26.8"\nkubernetes = "v1.37.2"\nsource = "."\nconfigs = ["profile.yaml"]\n'
    space.write("schedforge.toml", f'{header}[[plugin]]\nname = "Quota"\npackage = "example.com/plugins/plain"\n')
    space.ok("lock")
    space.fails(1, "check", saying="got *runtime.Unknown")
    space.append("schedforge.toml", 'imports = ["example.com/plugins/apis"]\n')
    space.ok("lock")
    space.fails(1, "check", saying="got *apis.QuotaArgs")


def test_audit_fix_takes_every_replace_out_and_the_same_modules_are_built(usual):
    template = "-f={{with .Module}}{{if not .Main}}{{with or .Replace .}}{{.Path}}@{{.Version}}{{end}}{{end}}{{end}}"
    before = set(usual.call("go", "list", "-deps", template, "./cmd/scheduler").out.split())
    usual.ok("audit", "--fix")
    assert "replace" not in usual.read("go.mod")
    for verb in ("init", "lock", "build"):
        usual.ok(verb)
    assert {f"{path}@{module.version}" for path, module in buildinfo.read(usual / SCHEDULER).modules.items()} == before
