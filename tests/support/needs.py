"""Real programs that a test needs. Outside CI a missing one skips the test; in CI it fails it."""

import functools
import os
import shutil
import subprocess

import pytest


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(f"{program} is not installed")
    if "bwrap" in programs and not _works("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"):
        lacking("bubblewrap cannot make namespaces here")
    if "unshare" in programs and not _works("unshare", "--map-root-user", "--net", "true"):
        lacking("unshare cannot make namespaces here")
    if "dockerd" in programs:
        need_root()


def need_root():
    if os.geteuid():
        lacking("this test must run as root")


@functools.cache
def _works(*argv):
    return subprocess.run(argv, capture_output=True, check=False).returncode == 0


@functools.cache
def go_env(name):
    return subprocess.check_output(["go", "env", name], text=True).strip() if shutil.which("go") else ""
