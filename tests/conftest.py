"""The three tiers, and the fixtures that most tests share."""

import os
import shutil
import signal

import pytest
from hypothesis import settings

from pipeline.core.context import Cache
from tests.support import miniature, servers
from tests.support.needs import need
from tests.support.upstream import Upstream
from tests.support.workspace import RELEASE, Workspace, quick_environment

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="run the real tier")
    parser.addoption("--acceptance", action="store_true", help="run the acceptance tier")


def pytest_collection_modifyitems(config, items):
    for item in items:
        tier = next((tier for tier in ("acceptance", "real") if item.get_closest_marker(tier)), None)
        if tier and not config.getoption(tier):
            item.add_marker(pytest.mark.skip(reason=f"the {tier} tier runs with --{tier}"))


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("real") and not config.getoption("acceptance"):
        terminalreporter.write_line("not run: the real tier (`./nox -s tests -- --real`), which needs real servers")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def upstream():
    """A module proxy on loopback that holds the miniature Kubernetes."""
    with Upstream() as proxy:
        miniature.publish(proxy)
        yield proxy


@pytest.fixture
def space(tmp_path, upstream, shared_cache):
    """An empty folder, with an environment in which all addresses are ours."""
    (tmp_path / "project").mkdir()
    return Workspace(tmp_path / "project", quick_environment(tmp_path, upstream.url, shared_cache))


@pytest.fixture
def project(space):
    """The stock miniature scheduler's recipe, not locked yet."""
    need("go")
    space.write("schedforge.toml", miniature.RECIPE)
    return space


@pytest.fixture(scope="session")
def _built_once(tmp_path_factory, shared_cache):
    need("go")
    folder = tmp_path_factory.mktemp("built")
    with Upstream() as proxy:
        miniature.publish(proxy)
        once = Workspace(folder / "project", quick_environment(folder, proxy.url, shared_cache))
        miniature.write_plugin_project(once)
        once.ok("lock")
        once.ok("build", "--record")
    return once.root


@pytest.fixture
def built(space, _built_once):
    """A miniature project with a plugin of its own: locked, built and recorded."""
    shutil.copytree(_built_once, space.root, dirs_exist_ok=True)
    return space


@pytest.fixture
def app(space):
    """A program with no dependencies, not locked yet."""
    need("go")
    miniature.write_app(space)
    return space


@pytest.fixture
def key(tmp_path):
    return servers.key_pair(tmp_path)


@pytest.fixture
def released(built, key):
    """The same, with a signed release."""
    built.ok(*RELEASE, "--key", key.private)
    return built


@pytest.fixture(scope="session")
def engine():
    need("dockerd")
    with servers.docker_engine() as started:
        yield started


@pytest.fixture
def registry(tmp_path):
    need("docker-registry", "htpasswd")
    with servers.registry(tmp_path / "registry") as started:
        yield started


@pytest.fixture(autouse=True, scope="session")
def _no_address_of_the_user():
    os.environ |= {"DOCKER_HOST": "unix:///nonexistent/docker.sock", "KUBECONFIG": os.devnull}


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background job ignores SIGINT, and our children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_cache():
    """This machine's own, so the real tier's builds share it. A build that is to be compared gets an empty one."""
    return Cache.locate(os.environ).root
