"""What users stored with an earlier release. The files in tests/formats/ are never made again.

No binary is kept there. A test rebuilds it, packs each archive again with its own tar writer, and holds the result to
the digest that the earlier release gave it.
"""

import io
import json
import re
import shutil
import tarfile
from pathlib import Path, PurePosixPath

import msgspec
import pytest

from pipeline.core.digests import hash_file, hash_tree, sha256
from pipeline.go import toolchain
from pipeline.project.freshness import require_fresh
from pipeline.project.layout import Project
from pipeline.project.tree import inputs_digest
from tests.support.needs import go_env, lacking, need
from tests.support.workspace import NATIVE, REPOSITORY

FROZEN = REPOSITORY / "tests/formats/1-app"
APP = "dist/linux-amd64/app"
NO_MODULES = {"module/vendor/modules.txt": b""}


def contents_of(folder):
    return {name: (folder / name).read_bytes() for name in hash_tree(folder)}


def pack(target, contents, executable=()):
    """A tar as format 1 has it. Each content is bytes or a path."""
    folders = {str(parent) for name in contents for parent in PurePosixPath(name).parents} - {"."}
    with tarfile.open(target, "w", format=tarfile.GNU_FORMAT) as tar:
        for name in sorted(folders | contents.keys()):
            entry = tarfile.TarInfo(name)
            content = contents.get(name, b"")
            data = content.read_bytes() if isinstance(content, Path) else content
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode = 0o755 if name in folders or name in executable else 0o644
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return target


@pytest.fixture
def stored(space, tmp_path):
    """The project with its build/, dist/ and release/, as the earlier release left them."""
    need("go")
    if (NATIVE, go_env("GOVERSION")) != ("linux-amd64", "go1.26.8"):
        lacking("the frozen files were made by Go 1.26.8 on linux-amd64")
    outputs = shutil.ignore_patterns("build", "dist", "release")
    rebuilt = space.at(shutil.copytree(FROZEN / "project", tmp_path / "rebuilt", ignore=outputs))
    rebuilt.ok("build")

    shutil.copytree(FROZEN / "project", space.root, dirs_exist_ok=True)
    space.write("build/module/vendor/modules.txt", "")
    for name in (APP, "release/app-linux-amd64"):
        space.write(name, (rebuilt / APP).read_bytes()).chmod(0o755)
    pack(space / "release/inputs.tar", contents_of(FROZEN / "inputs") | NO_MODULES)
    program, notices = "usr/local/bin/app", "usr/share/doc/app/THIRD_PARTY_NOTICES.txt"
    in_layer = {program: space / APP, notices: space / "release/THIRD_PARTY_NOTICES.txt"}
    layer = pack(tmp_path / "layer", in_layer, executable=[program])
    pack(space / "release/app.oci.tar", contents_of(FROZEN / "image") | {f"blobs/sha256/{hash_file(layer)}": layer})
    for folder in ("dist", "release"):
        space.call("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=folder)
    return space.at(GOPROXY="off")


def test_a_project_of_format_1_is_fresh_and_has_the_same_inputs():
    locked = require_fresh(Project.read(REPOSITORY / "tests/formats/1"))
    inputs = inputs_digest(locked.lock, locked.compiled)
    assert inputs == "sha256:e79e97943a4957480402421a883293c6a80a7f2ebc16937146bb5a28865d322f"


def test_a_stored_lock_and_dist_verify_and_need_no_new_build(stored):
    assert "has the digest in lockfiles/SHA256SUMS" in stored.ok("verify").lines("ok")
    assert stored.ok("build", "--json").json["compiled"] == {}
    stored.ok("lock", "--check")


def test_locking_a_stored_project_again_moves_only_gos_digest_to_the_official_one(stored):
    before = stored.lock
    stored.ok("lock")
    assert stored.lock.go.toolchain["linux-amd64"].h1 == "h1:ZOmGe1OnfREDMIdb1Qi4G9JSuDPBLGExZMQ4nis1RXM="
    assert msgspec.structs.replace(stored.lock, go=before.go) == before
    stored.ok("build")
    assert "has the digest in lockfiles/SHA256SUMS" in stored.ok("verify").lines("ok")


def test_a_stored_release_verifies_with_its_key_and_rebuilds(stored):
    result = stored.ok("verify", "release", "--key", FROZEN / "release.pub", "--rebuild", "--json")
    passed = {verdict["check"] for verdict in result.json["verdicts"] if verdict["status"] == "ok"}
    assert passed >= {"checksum", "signature", "inputs", "provenance", "lock", "sbom", "image", "rebuild"}


def test_stored_outputs_are_ours_to_replace(stored):
    (stored / "main.go").rename(stored / "renamed.go")
    stored.ok("release", "--sandbox", "host")
    assert not (stored / "build/module/main.go").exists()
    stored.ok("verify", "release")


@pytest.mark.real
def test_a_stored_bundle_builds_the_recorded_binary_with_no_go(stored, tmp_path):
    goroot = Path(go_env("GOROOT"))
    listing = toolchain.covered_files(goroot, NATIVE)
    go_files = {f"toolchain/{name}": goroot / name for name in listing}
    hashes = {f"toolchain/{name}": digest for name, digest in listing.items()}
    # The Go that made the bundle had this one default changed.
    go_files["toolchain/go.env"] = re.sub(rb"(?m)^(GOTOOLCHAIN=)auto$", rb"\1local", (goroot / "go.env").read_bytes())
    hashes["toolchain/go.env"] = sha256(go_files["toolchain/go.env"])
    contents = contents_of(FROZEN / "bundle") | NO_MODULES | go_files
    manifest = json.loads(contents["manifest.json"])
    manifest["files"] |= hashes
    contents["manifest.json"] = json.dumps(manifest, indent=2, sort_keys=True).encode() + b"\n"
    bundle = pack(tmp_path / "bundle.tar", contents)
    assert hash_file(bundle) == (FROZEN / "bundle.tar.sha256").read_text().strip()

    (tmp_path / "far").mkdir()
    far = stored.at(tmp_path / "far", PATH="", SCHEDFORGE_CACHE_DIR=tmp_path / "cache")
    assert "has the digest in lockfiles/SHA256SUMS" in far.ok("build", "--bundle", bundle).lines("ok")
