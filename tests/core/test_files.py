import os
import subprocess
import sys
import time

import pytest

from pipeline.core import files, machine
from pipeline.core.digests import differences, hash_tree, tree_digest
from tests.support.workspace import flip_byte


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(RuntimeError), files.replacing(tmp_path / "a") as file:
        file.write(b"new")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_files_written_together_all_stay_if_one_cannot_be_written(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "blocked").write_text("")
    with pytest.raises(OSError):
        files.write_together({tmp_path / "a": b"new", tmp_path / "blocked/b": b"new"})
    assert (tmp_path / "a").read_text() == "old"


def test_the_scratch_of_a_killed_run_is_swept_and_a_live_one_is_not(tmp_path):
    die = "import os, sys, pathlib, pipeline.core.files as f\nwith f.scratch(pathlib.Path(sys.argv[1])): os._exit(9)"
    subprocess.run([sys.executable, "-c", die, tmp_path], check=False)
    (abandoned,) = tmp_path.iterdir()
    with files.scratch(tmp_path) as first, files.scratch(tmp_path) as second:
        assert {*tmp_path.iterdir()} == {first, second}
        assert not abandoned.exists()


def test_remembered_hashes_do_not_hide_an_edit_that_keeps_size_and_mtime(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (tree / "a").write_text("content")
    time.sleep(0.1)
    before = hash_tree(tree, memo=tmp_path / "memo")
    assert (tmp_path / "memo").exists()
    flip_byte(tree / "a")
    assert hash_tree(tree, memo=tmp_path / "memo") == hash_tree(tree) != before


def test_a_link_or_a_pipe_in_a_tree_changes_its_digest_and_is_not_read(tmp_path):
    (tmp_path / "a").write_text("content")
    before = hash_tree(tmp_path)
    (tmp_path / "link").symlink_to("/")
    os.mkfifo(tmp_path / "pipe")
    assert list(map(str, differences(before, hash_tree(tmp_path)))) == ["link (added)", "pipe (added)"]
    assert tree_digest(before) != tree_digest(hash_tree(tmp_path))


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "1000000", "job/step/memory.max": "max", "job/cpu.max": "50000 100000"}),
        (
            "1:memory:/job\n2:cpu:/job",
            {"memory/job/memory.limit_in_bytes": "1000000", "cpu/cpu.cfs_quota_us": "1", "cpu/cpu.cfs_period_us": "1"},
        ),
    ],
)
def test_a_containers_limits_bound_the_resources(tmp_path, membership, limits):
    files.write_together({tmp_path / name: text.encode() for name, text in (limits | {"self": membership}).items()})
    assert machine.resources(tmp_path, tmp_path / "self") == (1, 1000000)
