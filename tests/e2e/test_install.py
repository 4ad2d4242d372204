"""schedforge as strangers get it: a fresh clone, a wheel, a git URL, and the newest Python."""

import os
import re
import shutil
import sys

import pytest

from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import REPOSITORY, SCHEDULER

pytestmark = pytest.mark.acceptance


@pytest.fixture
def checkout(clone, tmp_path):
    need("git")
    space = clone(SCHEDFORGE_CACHE_DIR=tmp_path / "cache")
    space.call("git", "clone", REPOSITORY, ".")
    return space


def test_cold_the_readmes_commands_work_in_a_fresh_clone(checkout):
    readme = checkout.read("README.md")
    build, test = (line.partition("#")[0] for line in re.search(r"```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines())
    printed = checkout.call("sh", "-c", build).out
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    assert [line for line in shown if line.startswith("ok") and line not in printed] == []
    assert checkout.call(checkout / SCHEDULER, "--version").out == "Kubernetes v1.37.2\n"
    assert " passed" in checkout.call("sh", "-c", test).out
    assert checkout.git("status", "--porcelain").out == ""


def test_the_newest_python_passes_the_quick_tier(checkout, tmp_path):
    need("micromamba")
    checkout.call(
        "micromamba", "create", "--yes", "--prefix", tmp_path / "python", "--channel", "conda-forge", "python"
    )
    assert " passed" in checkout.at(PYTHON=tmp_path / "python/bin/python").call("./nox", "-s", "tests").out


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_in_each_sandbox(checkout, space, engine, tmp_path, source):
    need("bwrap")
    requirement = f"git+{checkout.root.as_uri()}"
    if source == "wheel":
        checkout.call(
            sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, "."
        )
        (requirement,) = tmp_path.glob("*.whl")
    checkout.call(sys.executable, "-m", "venv", tmp_path / "venv")
    checkout.call(tmp_path / "venv/bin/pip", "install", requirement)
    shutil.rmtree(checkout.root)
    user = space.at(PATH=f"{tmp_path}/venv/bin{os.pathsep}{os.environ['PATH']}", DOCKER_HOST=engine.url)
    assert (
        ".github/workflows/release.yml"
        in user.call("schedforge", "init", "../other", "--plugin", "Demo", "--workflow").out
    )
    user.call("schedforge", "init", "--go", miniature.GO)
    user.call("schedforge", "lock")
    digests = set()
    for sandbox in ("bwrap", "docker", "host"):
        digests.add(user.call("schedforge", "build", "--sandbox", sandbox).out)
        user.call("schedforge", "check", "--sandbox", sandbox)
        user.call("schedforge", "verify")
    assert len(digests) == 1
