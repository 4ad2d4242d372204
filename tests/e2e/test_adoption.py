"""The plugin page's walk-through, on the checkout of kubernetes-sigs/scheduler-plugins that SCHEDULER_PLUGINS names."""

import json
import os
import re
import shutil

import pytest

from pipeline.go import buildinfo
from tests.support.needs import need
from tests.support.workspace import REPOSITORY

_MODULES = "-f={{with .Module}}{{if not .Main}}{{with or .Replace .}}{{.Path}}@{{.Version}}{{end}}{{end}}{{end}}"
_COMMANDS = {"kube-scheduler": "./cmd/scheduler", "controller": "./cmd/controller"}


def follow_the_page(space):
    page = (REPOSITORY / "docs/plugins.md").read_text().partition("## Adopting a repository")[2]
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            space.append("schedforge.toml", text)
            continue
        for command in text.splitlines():
            space.ok(*command.split()[1:])


@pytest.mark.acceptance
def test_scheduler_plugins_is_released_with_only_the_recipe_edited_by_hand(clone, engine):
    checkout = os.environ.get("SCHEDULER_PLUGINS") or pytest.skip("SCHEDULER_PLUGINS names no checkout")
    need("bwrap")
    space = clone(CGO_ENABLED=0, DOCKER_HOST=engine.url)
    shutil.copytree(checkout, space.root, symlinks=True, dirs_exist_ok=True)
    linked_by_go = {
        name: set(space.call("go", "list", "-deps", _MODULES, package).out.split())
        for name, package in _COMMANDS.items()
    }

    follow_the_page(space)

    assert "=>" not in space.read("go.mod")
    space.call("go", "list", "-test", "-deps", "./...")
    for name in _COMMANDS:
        binary = f"release/{name}-linux-amd64"
        modules = buildinfo.read(space / binary).modules
        assert {f"{path}@{module.version}" for path, module in modules.items()} == linked_by_go[name]
        assert json.loads(space.read(f"{binary}.cdx.json"))["metadata"]["component"]["version"] == "v0.35.4"
        space.call("docker", "load", "--input", f"release/{name}.oci.tar")
        settings = engine.api.inspect_image(f"localhost/{name}:v0.35.4")["Config"]
        assert (settings["Entrypoint"], settings["User"]) == ([f"/bin/{name}"], "65532:65532")
    run = ("docker", "run", "--rm", "--network=none")
    version = space.call(*run, "localhost/kube-scheduler:v0.35.4", "--version").out
    assert version == f"Kubernetes {space.lock.kubernetes.version}\n"
    assert "--enableLeaderElection" in space.call(*run, "localhost/controller:v0.35.4", "--help", check=False).text
