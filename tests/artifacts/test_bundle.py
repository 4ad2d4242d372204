import io

import pytest

from pipeline.artifacts import bundle
from pipeline.building import vendoring
from pipeline.core.digests import hash_file
from pipeline.core.errors import PipelineError
from pipeline.project.freshness import require_fresh
from pipeline.project.layout import Project
from tests.support.releases import repack
from tests.support.workspace import SCHEDULER


@pytest.fixture
def inputs(built):
    locked, packed = require_fresh(Project.read(built.root)), io.BytesIO()
    bundle.write(packed, locked.project, vendoring.prepare(locked, built.context))
    return built.write("../inputs.tar", packed.getvalue())


@pytest.mark.parametrize(
    ("name", "change", "mend_manifest", "cause"),
    [
        ("module/demo/demo.go", lambda data: data + b" ", False, r"module/demo/demo.go \(changed\)"),
        ("module/vendor/example.com/lib/lib.go", lambda data: data + b" ", True, "the vendor tree has changed"),
        ("module/go.mod", lambda data: data + b"godebug panicnil=1\n", True, "go.mod has changed"),
        ("project/schedforge.toml", lambda data: data.replace(b"Demo", b"Evil"), True, "the recipe has changed"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), False, "has format 2"),
        (
            "manifest.json",
            lambda data: data.replace(b'"suffix": ""', b'"suffix": "a -X b"'),
            False,
            "cannot be a version's suffix",
        ),
    ],
)
def test_altered_inputs_are_refused(inputs, tmp_path, name, change, mend_manifest, cause):
    repack(inputs, {name: change}, mend_manifest=mend_manifest)
    with pytest.raises(PipelineError, match=cause):
        bundle.read(inputs, tmp_path / "unpacked")


def test_a_file_that_is_no_whole_bundle_builds_nothing(space, inputs, tmp_path):
    (tmp_path / "empty").mkdir()
    empty = space.at(tmp_path / "empty")
    empty.fails(2, "build", "--bundle", inputs, saying="holds no toolchain")
    inputs.write_bytes(inputs.read_bytes()[:2000])
    empty.fails(1, "build", "--bundle", inputs, saying="truncated")
    assert empty.listing() == {}


@pytest.mark.real
def test_a_bundle_is_reproducible_and_builds_with_no_go_and_no_network(built, tmp_path):
    for name in ("first", "second"):
        built.ok("vendor", "--bundle", tmp_path / name)
    assert hash_file(tmp_path / "first") == hash_file(tmp_path / "second")
    (tmp_path / "far").mkdir()
    far = built.at(tmp_path / "far", PATH="", GOPROXY="off", SCHEDFORGE_CACHE_DIR=tmp_path / "cache")
    repack(tmp_path / "second", {"toolchain/src/os/file.go": lambda data: data + b" "}, mend_manifest=True)
    far.fails(1, "build", "--bundle", "../second", saying="is not the locked toolchain")
    assert "has the digest in lockfiles/SHA256SUMS" in far.ok("build", "--bundle", "../first").lines("ok")
    assert hash_file(far / SCHEDULER) == hash_file(built / SCHEDULER)
