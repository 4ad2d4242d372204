import pytest

from pipeline.kubernetes import config
from pipeline.stages.check.cluster import service_accounts
from tests.support.needs import need

PLUGIN = """package demo

import "errors"

func New(config string) (string, error) {
	for i := range config {
		if config[i] == '!' {
			%s
		}
	}
	return "", errors.Join()
}
"""
LOCALHOST_TEST = """package main

import (
	"net"
	"testing"
)

func TestLocalhost(t *testing.T) {
	server, err := net.Listen("tcp", "localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(server.Addr().String())
	if _, err := net.Dial("tcp", "localhost:"+port); err != nil {
		t.Fatal(err)
	}
}
"""


def with_config(built, reaction):
    built.prepend("schedforge.toml", 'configs = ["profile.yaml"]\n')
    built.write("profile.yaml", config.DEFAULT + "note: bang!\n")
    built.write("demo/demo.go", PLUGIN % reaction)
    return built


def test_a_sound_build_passes(built):
    verdicts = built.ok("check", "--json").json["verdicts"]
    assert [(v["check"], v["status"]) for v in verdicts] == [("lock", "ok"), ("version", "ok"), ("config", "ok")]


def test_a_configuration_that_does_not_load_fails_with_the_schedulers_reason(built):
    result = with_config(built, 'return "", errors.New("weight must be positive")').fails(1, "check")
    assert "does not load profile.yaml: weight must be positive" in result.lines("failed")


def test_a_constructor_that_needs_an_api_server_is_not_checked(built):
    result = with_config(built, 'return "", errors.New("dial tcp 127.0.0.1:1: connection refused")').ok("check")
    assert "profile.yaml" in result.lines("not checked")
    assert "enables the plugin Demo" in result.lines("not checked")
    assert "profile.yaml" not in result.lines("ok")


def test_a_binary_that_dies_at_start_up_fails(built):
    built.append("demo/demo.go", 'func init() { panic("boom") }\n')
    assert "not Kubernetes v1.37.2" in built.fails(1, "check", saying="panic: boom").lines("failed")


def test_another_program_that_panics_fails(built):
    built.write("cmd/other/main.go", 'package main\n\nfunc main() { panic("boom") }\n')
    built.append("schedforge.toml", '[[program]]\nname = "other"\npackage = "example.com/sched/cmd/other"\n')
    built.ok("lock")
    assert "other --help ended with status 2" in built.fails(1, "check").lines("failed")


def test_go_tests_run_in_the_sandbox_with_their_testdata(built):
    built.prepend("schedforge.toml", 'tests = ["./demo/..."]\n')
    assert "found no test" in built.ok("check").lines("not checked")
    test = 'package demo\nimport ("os"; "testing")\n'
    test += 'func TestIt(t *testing.T) { if _, err := os.Stat("testdata/x"); err != nil { t.Fatal(err) } }'
    built.write("demo/demo_test.go", test)
    built.fails(1, "check", saying="--- FAIL: TestIt")
    built.write("demo/testdata/x", "")
    assert "go test ./demo/..." in built.ok("check").lines("ok")


def test_cluster_says_what_is_not_installed(built):
    built.at(PATH="").fails(3, "check", "--cluster", "--control-plane", "installed", saying="KUBEBUILDER_ASSETS")


def test_the_scheduler_runs_as_the_account_of_the_workload_that_names_it():
    def deployment(account, image):
        pod = {"serviceAccountName": account, "containers": [{"image": image}]}
        return {"kind": "Deployment", "metadata": {"namespace": "ns"}, "spec": {"template": {"spec": pod}}}

    workloads = [deployment("controller", "r/kube-scheduler-controller"), deployment("ours", "r/kube-scheduler:v1")]
    assert service_accounts(workloads, "kube-scheduler") == [("ns", "ours")]
    assert service_accounts([{"kind": "ServiceAccount", "metadata": {"name": "a"}}], "x") == [("default", "a")]
    assert service_accounts([], "kube-scheduler") == []


@pytest.mark.parametrize("sandbox", ["bwrap", "host", pytest.param("docker", marks=pytest.mark.real)])
def test_a_go_test_can_reach_its_own_server_on_localhost(request, app, sandbox):
    need(*["bwrap"] * (sandbox == "bwrap"))
    app = app.at(DOCKER_HOST=request.getfixturevalue("engine").url) if sandbox == "docker" else app
    app.write("main_test.go", LOCALHOST_TEST)
    app.prepend("schedforge.toml", 'tests = ["."]\n')
    app.ok("lock")
    assert "go test ." in app.ok("check", "--sandbox", sandbox).lines("ok")
