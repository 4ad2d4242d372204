import pytest

from tests.support import miniature


def test_init_adopts_a_module_and_keeps_its_go_mod(usual):
    usual.write("cmd/controller/main.go", "package main\n\nfunc main() {}\n")
    advice = usual.ok("init", "--go", miniature.GO).err
    assert "audit --fix" in advice
    assert "example.com/usual/cmd/controller" in advice
    usual.ok("lock")
    usual.ok("check")
    assert list(usual.listing("lockfiles")) == ["schedforge.lock"]
    usual.ok("audit", "--fix")
    usual.ok("lock")
    assert not any(module.replace for module in usual.lock.module.values())
    usual.fails(2, "init", saying="already a project")


def test_init_lists_several_schedulers_and_refuses_cgo_by_name(usual):
    usual.write("cmd/second/main.go", usual.read("main.go"))
    usual.write("cmd/second/c.go", 'package main\n\nimport "C"\n')
    usual.fails(2, "init", saying="example.com/usual, example.com/usual/cmd/second")
    usual.fails(2, "init", "--program", "./cmd/second", saying="example.com/usual/cmd/second needs cgo")
    assert not (usual / "schedforge.toml").exists()


def test_init_takes_the_one_scheduler_among_several_commands(usual):
    usual.write("internal/server/server.go", usual.read("main.go").replace("package main", "package server"))
    usual.write("main.go", miniature.importing())
    usual.write("cmd/x-scheduler/main.go", miniature.importing("example.com/usual/internal/server"))
    usual.write("cmd/schedule-report/main.go", miniature.importing())
    assert "the scheduler is example.com/usual/cmd/x-scheduler" in usual.ok("init").err
    assert 'package = "example.com/usual/cmd/x-scheduler"\nkind = "scheduler"' in usual.read("schedforge.toml")


def test_init_lists_a_command_that_may_reach_the_scheduler_through_another_module(space):
    space.write("go.mod", miniature.usual_go_mod())
    space.write("cmd/x-scheduler/main.go", miniature.importing("example.com/framework/server"))
    space.write("cmd/agent/main.go", miniature.importing())
    space.fails(2, "init", saying=["may be one: example.com/usual/cmd/x-scheduler\n", "--program"])
    space.ok("init", "--program", "cmd/x-scheduler")


def test_init_names_a_scheduler_in_a_module_further_down(space):
    space.write("go.mod", "module example.com/large\n")
    space.write("scheduler/go.mod", miniature.usual_go_mod())
    space.write("scheduler/main.go", miniature.importing("k8s.io/kubernetes/cmd/kube-scheduler/app"))
    space.fails(2, "init", saying="example.com/usual in scheduler/")


def test_init_says_when_it_takes_the_stock_scheduler(space):
    space.write("go.mod", "module example.com/plain\n")
    space.write("cmd/agent/main.go", miniature.importing())
    assert "the recipe builds the stock one" in space.ok("init").err


@pytest.mark.parametrize(("tag", "release"), [("v1.37.1-k3s1", "v1.37.1"), ("v1.37.2-k3s1", None), ("v1.37.2", None)])
def test_a_forks_tag_is_not_taken_for_a_release(space, tag, release):
    fork = f"require k8s.io/kubernetes v1.37.1\nreplace k8s.io/kubernetes => example.com/fork {tag}\n"
    space.write("go.mod", f"module example.com/ours\n{fork}")
    if not release:
        space.fails(2, "init", saying="--kubernetes")
    space.ok("init", *([] if release else ["--kubernetes", "1.37.1"]))
    assert 'kubernetes = "v1.37.1"' in space.read("schedforge.toml")


@pytest.mark.parametrize(
    ("command", "imported"), [("hack/gendocs", "cmd/kube-scheduler/app"), ("cmd/scheduler-bench", "pkg/scheduler")]
)
def test_init_does_not_take_a_tool_that_imports_the_scheduler_over_a_command_named_as_one(space, command, imported):
    space.write("go.mod", miniature.usual_go_mod())
    space.write("cmd/x-scheduler/main.go", miniature.importing("example.com/framework/server"))
    space.write(f"{command}/main.go", miniature.importing(f"k8s.io/kubernetes/{imported}"))
    space.fails(2, "init", saying=["any of these may be the scheduler", "cmd/x-scheduler", command])


def test_a_tools_file_is_no_command(space):
    space.write("go.mod", miniature.usual_go_mod())
    space.write(
        "hack/tools.go", '//go:build tools\n\npackage main\n\nimport _ "k8s.io/kubernetes/cmd/kube-scheduler/app"\n'
    )
    assert "the recipe builds the stock one" in space.ok("init").err
