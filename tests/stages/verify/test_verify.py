import shutil

from pipeline.core.digests import hash_file
from tests.support.workspace import SCHEDULER, flip_byte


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
