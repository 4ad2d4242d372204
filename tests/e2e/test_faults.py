"""Nothing is lost to a kill, a full disk, a read-only cache or another run. All on the miniature project."""

import contextlib
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from pipeline.testcluster.client import wait_for
from tests.support.needs import need, need_root
from tests.support.workspace import NATIVE

RELEASE = ("release", "--platform", NATIVE.replace("-", "/"))
VERBS = {"lock": ("lock",), "vendor": ("vendor",), "build": ("build",), "release": RELEASE}
KILLS = 50


def poised(space, verb):
    """Leaves an old release in place, and work for `verb` to do."""
    need("bwrap")
    space.ok(*RELEASE)
    space.append("schedforge.toml", '[require]\n"example.com/lib" = "v1.2.0"\n')
    if verb != "lock":
        old = shutil.copytree(space / "build", space / "../old-build")
        space.ok("lock")
        shutil.rmtree(space / "build")
        old.rename(space / "build")
    return shutil.copytree(space.root, space / "../start")


def restore(space, start):
    for entry in space.root.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.copytree(start, space.root, dirs_exist_ok=True)


def assert_whole(space, before, after):
    """Each of the user's files is old or new, a mixed lock is stale, and a release is all of one."""
    now = space.listing()
    theirs = {name for name in before if not name.startswith(("build/", "dist/", "release/"))}
    assert all(now[name] in (before[name], after[name]) for name in theirs)
    if any(now[name] != after[name] for name in theirs):
        assert space.run("lock", "--check").code == 1

    def release(listing):
        return {name: digest for name, digest in listing.items() if name.startswith("release/")}

    assert release(now) in (release(before), release(after), {})


@pytest.mark.acceptance
@pytest.mark.parametrize("verb", VERBS)
def test_a_kill_at_any_point_loses_nothing(built, verb):
    start, before = poised(built, verb), built.listing()
    began = time.monotonic()
    with built.spawn(*VERBS[verb]) as process:
        assert process.wait() == 0
    duration, after, moments, kills = time.monotonic() - began, built.listing(), random.Random(verb), 0
    while kills < KILLS:
        restore(built, start)
        with built.spawn(*VERBS[verb]) as process:
            time.sleep(duration * moments.random() ** 0.5)  # files are written late
            process.kill()
        kills += process.returncode == -signal.SIGKILL
        assert_whole(built, before, after)
        built.ok(*VERBS[verb])
        assert built.listing() == after


@contextlib.contextmanager
def mounted(space, folder, options):
    need_root()
    folder.mkdir()
    space.call("mount", "-t", "tmpfs", "-o", options, "tmpfs", folder)
    try:
        yield folder
    finally:
        space.call("umount", folder)


@pytest.mark.acceptance
@pytest.mark.parametrize("verb", VERBS)
def test_a_full_disk_loses_nothing(built, verb, tmp_path):
    start, before = poised(built, verb), built.listing()
    built.ok(*VERBS[verb])
    after, failures = built.listing(), 0
    with mounted(built, tmp_path / "small", "size=32m") as disk:
        (disk / "project").mkdir()
        cramped = built.at(disk / "project")
        for free in (0, 1, 2, 4, 8, 12, 16, 20, 24, 32, 256, 700, 1000, 1400):
            restore(cramped, start)
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - free * 4096))
            result = cramped.run(*VERBS[verb])
            failures += bool(result.code)
            assert result.code == 0 or (result.code == 3 and "free some space" in result.err), result.text
            (disk / "filler").unlink()
            assert_whole(cramped, before, after)
            cramped.ok(*VERBS[verb])
            assert cramped.listing() == after
    assert failures


@pytest.mark.acceptance
@pytest.mark.parametrize("verb", VERBS)
def test_a_read_only_cache_is_named_and_loses_nothing(built, verb, tmp_path):
    poised(built, verb)
    before = built.listing()
    with mounted(built, tmp_path / "frozen", "ro") as cache:
        built.at(SCHEDFORGE_CACHE_DIR=cache).fails(3, *VERBS[verb], saying="SCHEDFORGE_CACHE_DIR")
    assert built.listing() == before


def test_four_runs_at_once_in_two_projects_all_succeed(built, tmp_path):
    for output in ("build", "dist"):
        shutil.rmtree(built / output)
    other = built.at(shutil.copytree(built.root, tmp_path / "other"))
    processes = [built.spawn("lock"), built.spawn("build"), other.spawn("build"), other.spawn("check")]
    outputs = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    for space in (built, other):
        assert "has the digest in lockfiles/SHA256SUMS" in space.ok("verify").lines("ok")


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += listing.read_text().split()
    return [found for child in children for found in (child, *descendants(child))]


def state(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text()
    return ") Z"


@pytest.mark.parametrize("sandbox", ["bwrap", "host"])
def test_ctrl_c_leaves_no_process_and_no_traceback(built, tmp_path, sandbox):
    need("bwrap")
    shutil.rmtree(built / "dist")
    with built.at(SCHEDFORGE_CACHE_DIR=tmp_path / "cold").spawn(
        "build", "--sandbox", sandbox, stdout=subprocess.DEVNULL
    ) as process:
        assert wait_for(lambda: any("(compile)" in state(pid) for pid in descendants(process.pid)), 60)
        children = descendants(process.pid)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith("\ninterrupted\n")
    assert process.returncode == 130
    assert wait_for(lambda: all(") Z" in state(pid) for pid in children), 10)
    assert built.listing("dist") == {}
