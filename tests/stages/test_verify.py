import json
import shutil

import msgspec
import pytest

from pipeline.artifacts import checksums
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError
from pipeline.go import buildinfo
from pipeline.project import lock as lockfile
from pipeline.stages import diff
from tests.support.workspace import CASES, SCHEDULER, flip_byte

EXPECTED = json.loads((CASES / "checksums/expected.json").read_text())


@pytest.mark.parametrize("case", EXPECTED["cases"], ids=lambda case: case["file"])
def test_every_dialect_is_judged_with_no_go_and_no_project(space, case):
    result = space.at(PATH="").run("verify", "--json", CASES / "checksums" / case["file"])
    assert result.code == {"ok": 0, "mismatch": 1, "refuse": 2}[case["verdict"]]
    if case["verdict"] != "refuse":
        read = checksums.read(CASES / "checksums" / case["file"])
        assert (read.algorithm, list(read.hashes)) == (case["algorithm"], case["covers"])
        assert [finding["message"].split(" ")[0] for finding in result.json["findings"]] == case["failing"]


def test_a_link_out_of_the_folder_is_not_followed(space):
    (space / "link").symlink_to(outside := space.write("../outside", "secret"))
    space.write("SUMS", f"{hash_file(outside)}  link\n")
    space.fails(1, "verify", "SUMS", saying="link is missing")


def test_comments_alone_prove_nothing():
    with pytest.raises(InputError, match="proves nothing"):
        checksums.parse("# nothing\n", "SUMS")


def test_a_sound_dist_passes_each_check(built):
    assert [line.split()[:2] for line in built.ok("verify").out.splitlines()] == [
        ["ok", "checksum"],
        ["ok", "lock"],
        ["ok", "record"],
    ]
    built.call("sha256sum", "--check", "--strict", "SHA256SUMS", cwd="dist")


def test_one_changed_byte_is_caught_even_if_the_checksums_are_regenerated(built):
    old = hash_file(built / SCHEDULER)
    flip_byte(built / SCHEDULER)
    assert "kube-scheduler has the hash" in built.fails(1, "verify").lines("failed")
    built.edit("dist/SHA256SUMS", old, hash_file(built / SCHEDULER))
    assert "for the same inputs" in built.fails(1, "verify").lines("failed")


def test_an_unlisted_file_fails(built):
    built.write("dist/extra", "")
    built.fails(1, "verify", saying="extra is not listed")


def test_a_dist_of_another_lock_fails_naming_the_module(built):
    built.ok("lock", "--upgrade", "example.com/lib")
    built.fails(1, "verify", saying=["other inputs", "example.com/lib is v1.1.0, not v1.2.0"])


def test_a_poisoned_build_cache_fools_build_and_is_caught_by_a_rebuild(built, shared_cache):
    built.edit("demo/demo.go", "first", "poison-target-A")
    built.ok("build", "--record")
    for entry in (shared_cache / "build").rglob("*-d"):
        if entry.is_file() and b"poison-target-A" in (content := entry.read_bytes()):
            entry.write_bytes(content.replace(b"poison-target-A", b"poison-target-B"))
    shutil.rmtree(built / "dist")
    built.ok("build")
    assert "poison-target-B" in built.call(built / SCHEDULER, "--facts").out
    built.fails(1, "build", "--record", saying="has another digest")
    (built / "lockfiles/SHA256SUMS").unlink()
    built.ok("verify")
    built.fails(
        1, "verify", "--rebuild", saying=["differs from its rebuild", "poisoned build cache", "section .rodata"]
    )


def change_flag(built):
    lock = built.lock
    flags = msgspec.structs.replace(lock.flags, strip=False)
    built.write("lockfiles/schedforge.lock", lockfile.dump(msgspec.structs.replace(lock, flags=flags)))


def change_stamp(built):
    built.prepend("schedforge.toml", 'suffix = "acme.1"\n')
    built.ok("lock")


@pytest.mark.parametrize(
    ("change", "cause", "name"),
    [
        (change_stamp, "stamp", "gitVersion"),
        (change_flag, "flag", "stripped"),
        (lambda built: built.ok("lock", "--upgrade", "example.com/lib"), "module", "example.com/lib"),
        (
            lambda built: built.edit("demo/demo.go", "\treturn", "\tprintln(config, config)\n\treturn"),
            "source",
            "own code",
        ),
    ],
)
def test_diff_names_the_one_cause_before_the_bytes(built, change, cause, name):
    shutil.copy(built / SCHEDULER, built / "../before")
    change(built)
    built.ok("build")
    changes = built.ok("diff", "--json", "../before", SCHEDULER).json["changes"]
    assert (changes[0]["cause"], changes[0]["name"]) == (cause, name)
    assert {change["cause"] for change in changes[1:]} <= {"function", "section"}
    assert cause != "source" or "example.com/sched/demo.New" in [change["name"] for change in changes]


def test_diff_names_another_toolchain(built):
    version = buildinfo.read(built / SCHEDULER).go
    other = built.write(
        "../other", (built / SCHEDULER).read_bytes().replace(f"go{version}".encode(), f"go2{version[1:]}".encode())
    )
    assert diff.binaries(built / SCHEDULER, other)[0].cause == "toolchain"


def test_diff_of_two_locks_shows_what_moved(built):
    shutil.copy(built / "lockfiles/schedforge.lock", built / "../old.lock")
    assert built.ok("diff", "../old.lock", ".").out == "no difference\n"
    built.ok("lock", "--upgrade", "example.com/lib")
    assert built.ok("diff", "../old.lock", ".").out.split()[-5:] == [
        "example.com/lib",
        "v1.1.0",
        "v1.2.0",
        "go.mod",
        "yes",
    ]
    built.fails(2, "diff", "../old.lock", SCHEDULER, saying="two of one kind")
    built.write("../cut", (built / SCHEDULER).read_bytes()[:5000])
    built.fails(2, "diff", "../cut", SCHEDULER, saying="cannot be read as a Go binary")
