"""The two records in dist/ are claims."""

import json
import shutil

import pytest

from pipeline.artifacts import checksums
from tests.support import miniature
from tests.support.workspace import APP, NATIVE, RELEASE, SCHEDULER, flip_byte


def rewrite_records(space):
    """Both, to match the binaries that are there."""
    record = json.loads(space.read("dist/build.json"))
    hashes = {name: digest for name, digest in space.listing("dist").items() if "/" in name}
    entry = next(iter(record["binaries"].values()))
    record["binaries"] = {name: entry | {"sha256": digest} for name, digest in hashes.items()}
    space.write("dist/build.json", json.dumps(record))
    space.write("dist/SHA256SUMS", checksums.dump(hashes, record["inputs"]))


def test_a_program_of_the_recipe_must_be_there_whatever_the_records_say(app):
    app.write("cmd/other/main.go", miniature.importing())
    app.append("schedforge.toml", '[[program]]\nname = "other"\npackage = "example.com/app/cmd/other"\n')
    app.ok("lock")
    app.ok("build")
    (app / APP).rename(app / f"dist/{NATIVE}/stray")
    rewrite_records(app)
    app.fails(1, "verify", saying=[f"{NATIVE}/app is missing", "stray: the lock has no such program"])


def test_a_text_file_fails_even_its_rebuild(app):
    app.ok("lock")
    app.ok("build")
    app.write(APP, "not a binary")
    rewrite_records(app)
    failed = app.fails(1, "verify", "--rebuild").lines("failed")
    assert "cannot be read as a Go binary" in failed
    assert "differs from its rebuild" in failed


def test_records_that_disagree_fail_with_or_without_a_project(built, tmp_path):
    built.edit("dist/build.json", '"sha256": "', '"sha256": "0')
    built.fails(1, "verify", saying="build.json and SHA256SUMS disagree on")
    job = shutil.copytree(built / "dist", tmp_path / "job")
    built.at(tmp_path).fails(1, "verify", job, saying=["disagree on", "there is no project"])
    built.fails(1, "build", "--merge", job, saying="disagree on")
    built.edit("dist/SHA256SUMS", "# inputs", "# was")
    built.fails(1, "verify", saying="name different inputs")


def test_a_binary_under_another_platforms_name_fails(built):
    (built / "dist" / NATIVE).rename(built / "dist/linux-s390x")
    rewrite_records(built)
    assert "not s390x" in built.fails(1, "verify").lines("failed")


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["-buildmode=pie"], "-buildmode is pie"), (["-asmflags=-D=X"], "built with -asmflags"), ([], "not stripped")],
)
def test_a_flag_that_the_lock_does_not_have_fails(app, flags, words):
    app.ok("lock")
    app.ok("build")
    build_id = app.call("go", "tool", "buildid", APP).out.strip()
    linker = f"-ldflags={'-s -w' if flags else ''} -buildid={build_id}"
    app.at(CGO_ENABLED=0).call("go", "build", *app.lock.flags.arguments()[1:], linker, *flags, "-o", "other")
    (app / "other").replace(app / APP)
    rewrite_records(app)
    assert words in app.fails(1, "verify").lines("failed")


def test_another_suffix_than_the_recipes_is_named_and_can_be_confirmed(built):
    built.ok("build", "--suffix", "acme.1")
    built.prepend("schedforge.toml", 'suffix = "acme.2"\n')
    built.ok("lock")
    assert "has the suffix acme.1, and the recipe has the suffix acme.2" in built.ok("verify").lines("not checked")
    assert built.ok("verify", "--suffix", "v1.37.2-acme.1").lines("not checked") == ""
    built.fails(1, "verify", "--suffix", "acme.2", saying="--suffix asks for the suffix acme.2")


def test_a_platform_of_the_recipe_that_is_not_built_is_named(built):
    built.prepend("schedforge.toml", f'platforms = ["{NATIVE.replace("-", "/")}", "linux/s390x"]\n')
    assert "no binary for the recipe's linux/s390x" in built.ok("verify").lines("not checked")


def test_a_dist_is_judged_against_its_project_from_anywhere(built):
    built.append("demo/demo.go", "// edited\n")
    built.at(built.root.parent).fails(1, "verify", "project/dist", saying="other inputs")
    built.at(built / "dist").fails(1, "verify", ".", saying="other inputs")


def test_recorded_digests_that_have_lost_their_header_still_count(built):
    flip_byte(built / SCHEDULER)
    rewrite_records(built)
    built.edit("lockfiles/SHA256SUMS", "# inputs", "#")
    assert "record" in built.fails(1, "verify").lines("failed")


def test_a_stale_lock_is_a_failed_verdict(built):
    built.edit("schedforge.toml", "v1.37.2", "v1.37.1")
    assert "the lock is stale" in built.fails(1, "verify").lines("failed")


def test_a_build_reuses_no_binary_on_the_records_word_alone(built):
    built.ok("build", "--suffix", "other")
    other = (built / SCHEDULER).read_bytes()
    built.ok("build")
    built.write(SCHEDULER, other)
    rewrite_records(built)
    assert built.ok("build", "--json").json["compiled"]
    built.ok("verify")


def test_a_release_stops_at_a_binary_that_is_not_the_recorded_one(built):
    built.ok("build", "--sandbox", "host")
    flip_byte(built / SCHEDULER, (built / SCHEDULER).read_bytes().index(b"first"))
    rewrite_records(built)
    built.fails(1, *RELEASE, saying=["for the same inputs", "nothing was released"])


def test_jobs_that_got_different_binaries_from_the_same_inputs_do_not_merge(built):
    shutil.copytree(built / "dist", built / "../first")
    flip_byte(built / SCHEDULER)
    rewrite_records(built)
    shutil.move(built / "dist", built / "../second")
    built.fails(1, "build", "--merge", "../first", "../second", saying="differ, though their inputs are the same")


def test_a_binary_that_links_a_module_which_the_lock_lacks_fails(app):
    miniature.write_app(app, miniature.importing("example.com/lib"), "require example.com/lib v1.0.0\n")
    app.ok("lock")
    app.ok("build")
    earlier = (app / APP).read_bytes()
    miniature.write_app(app, miniature.importing())
    app.ok("lock")
    app.ok("build")
    app.write(APP, earlier)
    rewrite_records(app)
    app.fails(1, "verify", saying="it links example.com/lib, which is not locked")
