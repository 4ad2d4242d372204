import shutil

from pipeline.artifacts import release
from pipeline.stages.release import contents
from tests.support.needs import need
from tests.support.workspace import RELEASE, SCHEDULER


def test_another_folder_and_sandbox_give_the_same_set(released, tmp_path):
    need("bwrap")
    other = released.at(
        shutil.copytree(released.root, tmp_path / "other", ignore=shutil.ignore_patterns("build", "dist", "release"))
    )
    said = other.at(SCHEDFORGE_CACHE_DIR=tmp_path / "empty cache").ok(*RELEASE[:-1], "bwrap").err
    assert "UNSIGNED" in said
    assert f"compiling {released.lock.program['kube-scheduler'].packages - 1} packages" in said  # all but `unsafe`
    assert other.listing("release") == {
        name: digest for name, digest in released.listing("release").items() if name not in release.SIGNATURES
    }
    assert released.ok("diff", "release", other / "release").out == "no difference\n"


def test_a_failing_check_keeps_the_old_release(released):
    before = released.listing("release")
    released.append("demo/demo.go", 'func init() { panic("boom") }\n')
    released.fails(1, *RELEASE, saying="nothing was released")
    assert released.listing("release") == before


def test_a_file_of_the_users_in_the_release_folder_is_not_lost(released):
    released.write("release/notes.md", "mine")
    released.fails(2, *RELEASE, saying="notes.md, which is not a release's")


def test_a_suffix_is_recorded_for_the_rebuild_and_diff_names_it(released):
    shutil.move(released / "release", released / "../earlier")
    released.ok(*RELEASE, "--suffix", "acme.1")
    assert "is the same when rebuilt" in released.at(GOPROXY="off").ok("verify", "release", "--rebuild").lines("ok")
    changes = released.ok("diff", "--json", "../earlier", "release").json["changes"]
    assert changes[0] == {"cause": "stamp", "name": "suffix", "old": "", "new": "acme.1"}


def test_a_binary_that_changes_after_its_checks_is_not_released(built, monkeypatch):
    write = contents.write

    def after_a_change(*arguments):
        built.write(SCHEDULER, (built / SCHEDULER).read_bytes() + b"more")
        return write(*arguments)

    monkeypatch.setattr(contents, "write", after_a_change)
    built.fails(1, *RELEASE, saying="changed while it was being released")
    assert not (built / "release").exists()
