"""What an auditor really downloads."""

import shutil

import pytest

from tests.support import servers
from tests.support.releases import BINARY
from tests.support.workspace import flip_byte


@pytest.fixture
def downloads(released, tmp_path):
    (tmp_path / "downloads").mkdir()
    for name in (BINARY, "SHA256SUMS", "SHA256SUMS.sigstore.json"):
        shutil.copy(released / "release" / name, tmp_path / "downloads")
    return released.at(tmp_path / "downloads", PATH="", GOPROXY="off")


def statuses(result):
    return [(verdict["check"], verdict["status"]) for verdict in result.json["verdicts"]]


def test_one_file_is_checked_by_what_lies_beside_it_and_the_rest_is_named(downloads, released, key):
    assert statuses(downloads.ok("verify", BINARY, "--key", key.public, "--json")) == [
        ("checksum", "ok"),
        ("signature", "ok"),
        ("contents", "not checked"),
    ]
    assert ("signature", "not checked") in statuses(downloads.ok("verify", BINARY, "--json"))
    for name in (BINARY, f"{BINARY}.cdx.json", "THIRD_PARTY_NOTICES.txt"):
        assert ("provenance", "ok") in statuses(released.ok("verify", f"release/{name}", "--json"))


def test_an_altered_file_another_key_or_no_signature_fails(downloads, key, tmp_path):
    downloads.fails(1, "verify", BINARY, "--key", servers.key_pair(tmp_path, "other").public, saying="another key")
    old = downloads.listing()[BINARY]
    flip_byte(downloads / BINARY)
    downloads.fails(1, "verify", BINARY, saying="has the hash")
    downloads.edit("SHA256SUMS", old, downloads.listing()[BINARY])
    downloads.fails(1, "verify", BINARY, "--key", key.public, saying="signature of something other")
    shutil.copy(downloads / "../project/release/provenance.intoto.json", downloads.root)
    downloads.fails(1, "verify", BINARY, saying="is not the file that provenance.intoto.json lists")
    (downloads / "SHA256SUMS.sigstore.json").unlink()
    downloads.fails(1, "verify", BINARY, "--key", key.public, saying="is not signed")


def test_a_renamed_file_or_one_alone_is_told_what_it_needs(downloads):
    shutil.copy(downloads / BINARY, downloads / "kube-scheduler (1)")
    downloads.fails(1, "verify", "kube-scheduler (1)", saying=["is not listed", f"it has the hash of {BINARY}"])
    downloads.fails(2, "verify", BINARY, "--rebuild", saying="--rebuild and --suffix take")
    downloads.fails(2, "verify", "SHA256SUMS.sigstore.json", saying="is a signature")
    (downloads / "SHA256SUMS").unlink()
    downloads.fails(2, "verify", BINARY, saying="there is no SHA256SUMS beside")


def test_a_releases_checksum_file_alone_does_not_pass_for_the_release(released):
    assert statuses(released.ok("verify", "release/SHA256SUMS", "--json"))[-2:] == [
        ("signature", "not checked"),
        ("contents", "not checked"),
    ]


@pytest.mark.parametrize("folder", ["release", "dist"])
def test_a_file_managers_litter_is_named_and_any_other_stranger_fails(released, key, folder):
    litter = (".DS_Store", "Thumbs.db", f"._{BINARY}")
    for name in litter:
        released.write(f"{folder}/{name}", "litter")
    result = released.ok("verify", folder, *(["--key", key.public] if folder == "release" else []))
    assert all(name in result.lines("not checked") for name in litter)
    released.write(f"{folder}/._folder/inside", "")
    released.fails(1, "verify", folder, saying="._folder")
