"""What a job can and cannot do, shown by a Go program that tries."""

import subprocess

import pytest

from pipeline.sandbox.choice import open_sandbox
from pipeline.sandbox.protocol import EXTRA, OUTPUT, WORK, Job
from tests.support.needs import need
from tests.support.web import Web
from tests.support.workspace import Workspace, quick_environment

PROBE = """package main

import (
	"os"
	"syscall"
)

func main() {
	var err error
	switch target := os.Args[2]; os.Args[1] {
	case "connect":
		port := 0
		for _, digit := range target {
			port = port*10 + int(digit-'0')
		}
		socket, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		err = syscall.Connect(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	case "read":
		var content []byte
		content, err = os.ReadFile(target)
		os.Stdout.Write(content)
	case "write":
		err = os.WriteFile(target, nil, 0o644)
	case "env":
		os.Stdout.WriteString(os.Getenv(target))
	case "wait":
		syscall.Nanosleep(&syscall.Timespec{Sec: 60}, nil)
	}
	if err != nil {
		os.Exit(1)
	}
}
"""
DOCKER = pytest.param("docker", marks=pytest.mark.real)


@pytest.fixture(scope="module")
def probe(tmp_path_factory, shared_cache):
    need("go")
    folder = tmp_path_factory.mktemp("probe")
    space = Workspace(folder, quick_environment(folder, "off", shared_cache)).at(CGO_ENABLED=0)
    space.write("main.go", PROBE)
    space.call("go", "build", "-o", "bin/probe", "main.go")
    return folder / "bin/probe"


@pytest.fixture
def attempt(request, space, probe, name):
    need(*{"bwrap": ["bwrap"], "host": ["unshare"], "docker": []}[name])
    space = space.at(DOCKER_HOST=request.getfixturevalue("engine").url) if name == "docker" else space
    sandbox = open_sandbox(name, space.context)
    space.write("work/input", "given")
    (space / "out").mkdir()

    def attempt(*arguments, timeout=None):
        job = Job(
            [f"{EXTRA}/probe", *map(str, arguments)], {}, space / "work", space / "out", probe.parent, timeout=timeout
        )
        return sandbox.run(job)

    return attempt


@pytest.mark.parametrize("name", ["bwrap", "host", DOCKER])
def test_a_server_on_loopback_cannot_be_reached(attempt, probe):
    with Web() as server:
        assert subprocess.call([probe, "connect", str(server.server_port)]) == 0
        assert attempt("connect", server.server_port).status == 1


@pytest.mark.parametrize("name", ["bwrap", "host", DOCKER])
def test_a_job_gets_its_files_and_nothing_of_our_environment(attempt, space, monkeypatch):
    monkeypatch.setenv("LEAK", "secret")
    assert attempt("read", "input").stdout == "given"
    assert attempt("env", "LEAK").stdout == ""
    assert attempt("write", f"{OUTPUT}/made").status == 0
    assert list(space.listing("out")) == ["made"]
    assert attempt("wait", "", timeout=0.2).timed_out


@pytest.mark.parametrize("name", ["bwrap", DOCKER])
def test_no_file_outside_can_be_read_and_no_input_written(attempt, space):
    assert attempt("read", space.write("outside", "secret")).status == 1
    assert attempt("write", f"{WORK}/input").status == 1
    assert attempt("write", "/anywhere").status == 1
    assert "CapEff:\t0000000000000000" in attempt("read", "/proc/self/status").stdout


@pytest.mark.parametrize("name", [DOCKER])
def test_a_container_is_not_root_and_is_removed(attempt, engine):
    assert "Uid:\t65532" in attempt("read", "/proc/self/status").stdout
    assert engine.api.containers(all=True) == []
