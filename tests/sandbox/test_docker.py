import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from pipeline.core.digests import sha256
from pipeline.testcluster.client import wait_for
from tests.support import servers
from tests.support.needs import need
from tests.support.workspace import SCHEDULER

pytestmark = pytest.mark.real

NOBODY = 65534
# The interpreter may live where only root can read, so all is imported before the user changes.
AS_NOBODY = f"""
import importlib, os, pkgutil, sys, encodings.idna, encodings.utf_8_sig, concurrent.futures.thread, pipeline
for module in pkgutil.walk_packages(pipeline.__path__, "pipeline."):
    if module.name != "pipeline.__main__":
        importlib.import_module(module.name)
os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
sys.exit(pipeline.cli.main.main())
"""


@pytest.fixture
def docked(built, engine):
    shutil.rmtree(built / "dist")
    return built.at(DOCKER_HOST=engine.url)


def hanging_check(space, engine):
    space.prepend("schedforge.toml", 'tests = ["./demo"]\n')
    space.write(
        "demo/demo_test.go",
        'package demo\nimport ("testing"; "time")\nfunc TestHang(*testing.T) { time.Sleep(time.Hour) }',
    )
    process = space.spawn("check", "--sandbox", "docker")
    assert wait_for(lambda: [c for c in engine.api.containers() if " test " in c["Command"]], 180)
    return process


def test_docker_gives_the_recorded_digest_and_makes_its_images_once(docked, engine):
    docked.ok("build", "--sandbox", "docker")
    assert "has the digest in lockfiles/SHA256SUMS" in docked.ok("verify").lines("ok")
    docked.edit("demo/demo.go", "first", "docker")
    again = docked.ok("check", "--sandbox", "docker").err
    assert "making the image schedforge-vendor" not in again
    assert "compiling 2 packages" in again
    assert engine.api.containers(all=True) == []
    assert len(engine.api.volumes()["Volumes"]) == 1


def test_a_rebuild_takes_another_sandbox_and_an_empty_cache(built, engine):
    verdict = built.at(DOCKER_HOST=engine.url).ok("verify", "--rebuild").out.splitlines()[-1]
    assert "is the same when rebuilt in docker" in verdict
    assert "compiling 0 " not in verdict


def test_a_docker_context_is_honoured(docked, engine):
    meta = {"Name": "ours", "Metadata": {}, "Endpoints": {"docker": {"Host": engine.url, "SkipTLSVerify": False}}}
    docked.write(f"../home/.docker/contexts/meta/{sha256(b'ours')}/meta.json", json.dumps(meta))
    docked.write("../home/.docker/config.json", json.dumps({"currentContext": "ours"}))
    del docked.env["DOCKER_HOST"]
    docked.ok("build", "--sandbox", "docker")
    assert (docked / SCHEDULER).exists()


def test_on_a_mac_the_linux_binary_is_checked_in_docker(built, engine, monkeypatch):
    real = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Darwin", *real[1:])))
    checked = built.at(DOCKER_HOST=engine.url, PATH="").ok("check")
    assert "prints Kubernetes v1.37.2" in checked.lines("ok")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_container(docked, engine, how):
    with hanging_check(docked, engine) as process:
        process.send_signal(how)
    if how == signal.SIGKILL:  # then the next run removes it
        docked.ok("build", "--sandbox", "docker", "--suffix", "next")
    assert engine.api.containers(all=True) == []


def test_a_container_killed_for_memory_is_named_as_such(docked):
    docked.edit("demo/demo.go", "first", "memory")
    docked.at(SCHEDFORGE_DOCKER_MEMORY="12m").fails(3, "build", "--sandbox", "docker", saying="ran out of memory")
    assert not (docked / SCHEDULER).exists()


def test_an_engine_that_dies_is_named(docked, engine):
    """The engine is reached through a relay, and it is the relay that dies."""
    with servers.relay(engine.socket) as (url, die), hanging_check(docked.at(DOCKER_HOST=url), engine) as process:
        die()
        assert "the Docker engine went away" in process.communicate()[1]
    assert process.returncode == 3
    docked.ok("build", "--sandbox", "docker", "--suffix", "next")
    assert engine.api.containers(all=True) == []


@pytest.mark.parametrize("sandbox", ["bwrap", "host", "docker"])
def test_each_sandbox_works_for_a_user_who_is_not_root(docked, engine, sandbox):
    need("bwrap")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        theirs = docked.at(
            shutil.copytree(docked.root, home / "project"), HOME=home, SCHEDFORGE_CACHE_DIR=home / "cache"
        )
        theirs.call("chown", "-R", NOBODY, home)
        command = (sys.executable, "-c", AS_NOBODY, "check", "--sandbox", sandbox)
        if sandbox == "docker":
            engine.socket.chmod(0o600)
            assert "no permission to use the Docker engine's socket" in theirs.call(*command, check=False).err
            engine.socket.chmod(0o666)
        theirs.call(*command)
        assert {path.lstat().st_uid for path in home.rglob("*")} == {NOBODY}
        assert "has the digest in lockfiles/SHA256SUMS" in theirs.ok("verify").lines("ok")


def test_cache_shows_and_prunes_what_we_keep_in_the_engine(docked, tmp_path):
    docked.ok("build", "--sandbox", "docker")
    apart = docked.at(SCHEDFORGE_CACHE_DIR=tmp_path / "other")
    assert "image schedforge-builder" in apart.ok("cache", "--docker").out
    assert "schedforge-" not in apart.ok("cache", "--docker", "--prune").out
