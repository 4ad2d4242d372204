import os
import shutil

import pytest

from tests.support.needs import need
from tests.support.workspace import REPOSITORY, Workspace


@pytest.fixture(scope="session")
def clone(tmp_path_factory, real_cache):
    """Copies a shipped project, to be worked on with this machine's own Go settings.

    Its recipe has exact versions and the installed Go is the pinned one, so only `go` reaches the module proxy.
    """
    need("go")

    def clone(source=None, **env):
        root = tmp_path_factory.mktemp("real") / "project"
        if source == ".":
            shutil.copytree(REPOSITORY / "lockfiles", root / "lockfiles")
            shutil.copy(REPOSITORY / "schedforge.toml", root)
        elif source:
            shutil.copytree(REPOSITORY / source, root, ignore=shutil.ignore_patterns("build", "dist", "release"))
        root.mkdir(exist_ok=True)
        return Workspace(root, dict(os.environ)).at(SCHEDFORGE_CACHE_DIR=real_cache).at(**env)

    return clone


@pytest.fixture(scope="session")
def stock(clone):
    """The real scheduler, built once under bwrap."""
    need("bwrap")
    space = clone(".")
    space.ok("build", "--sandbox", "bwrap")
    return space
