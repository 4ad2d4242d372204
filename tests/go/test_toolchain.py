"""The toolchain's digest, and getting it by download. The module zip is made from the installed Go."""

import io
import shutil
import zipfile
from pathlib import Path

import pytest

from pipeline.core import limits, machine
from pipeline.core.digests import hash_tree, sha256
from pipeline.core.errors import PipelineError
from pipeline.go import dirhash, toolchain
from pipeline.go.compiler import tuning
from tests.support import servers
from tests.support.miniature import GO
from tests.support.needs import go_env, need
from tests.support.workspace import SCHEDULER, flip_byte

TINY = {
    "VERSION": "go1.26.99\n",
    "bin/go": "#!/bin/sh\n",
    "go.env": "GOTOOLCHAIN=auto\n",
    "src/_go.mod": "module std\n",
}


def serve(upstream, pin, files):
    """Publishes a toolchain module, and returns the pin with its true digest."""
    packed, prefix = io.BytesIO(), f"{toolchain.MODULE}@{pin.module_version}/"
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    upstream.publish(toolchain.MODULE, pin.module_version, {"go.mod": f"module {toolchain.MODULE}\n"})
    upstream.files[f"/{toolchain.MODULE}/@v/{pin.module_version}.zip"] = packed.getvalue()
    return pin._replace(h1=dirhash.h1({name: sha256(content.encode()) for name, content in files.items()}, prefix))


@pytest.fixture
def tiny(upstream):
    return serve(upstream, toolchain.Pin("1.26.99", machine.host(), ""), TINY)


@pytest.fixture
def context(space, tmp_path):
    return space.at(SCHEDFORGE_CACHE_DIR=tmp_path / "cache").context


def test_a_download_is_checked_unpacked_and_kept(context, upstream, tiny):
    root = toolchain.acquire(context, tiny).root
    assert (root / "src/go.mod").exists()
    assert (root / "bin/go").stat().st_mode & 0o111
    assert toolchain.acquire(context, tiny).root == root
    assert len(upstream.requests) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bin/go": "#!/bin/sh evil\n"}, "not the locked toolchain"),
        ({"../../../escape": ""}, "points outside"),
        (None, "truncated"),
    ],
)
def test_an_altered_download_is_refused_and_nothing_is_kept(context, upstream, tiny, change, cause):
    serve(upstream, tiny, TINY | (change or {}))
    if not change:
        upstream.files = {path: content[:-30] for path, content in upstream.files.items()}
    with pytest.raises(PipelineError, match=cause):
        toolchain.acquire(context, tiny)
    assert not any(path.is_dir() for path in context.cache.area("toolchains").iterdir())


def test_a_download_of_another_version_is_refused(context, upstream, tiny):
    other = serve(upstream, tiny._replace(version="1.26.98"), TINY)
    path = f"/{toolchain.MODULE}/@v/{{}}.zip".format
    upstream.files[path(tiny.module_version)] = upstream.files[path(other.module_version)]
    with pytest.raises(PipelineError, match="outside its module"):
        toolchain.acquire(context, tiny)


def test_a_cache_that_was_restored_without_its_modes_still_runs(context, tiny):
    root = toolchain.acquire(context, tiny).root
    (root / "bin/go").chmod(0o644)
    assert (toolchain.acquire(context, tiny).root / "bin/go").stat().st_mode & 0o111


def test_one_changed_byte_in_an_installed_go_is_named(space, context, tiny, tmp_path):
    installed = shutil.copytree(toolchain.acquire(context, tiny).root, tmp_path / "go")
    offline = space.at(SCHEDFORGE_CACHE_DIR=tmp_path / "other", GOROOT=installed, GOPROXY="off").context
    assert toolchain.acquire(offline, tiny).root == installed
    flip_byte(installed / "src/go.mod")
    with pytest.raises(PipelineError, match=r"src/go\.mod \(changed\)") as refusal:
        toolchain.acquire(offline, tiny)
    assert refusal.value.exit_code == 1


@pytest.mark.parametrize(
    ("defaults", "is_same"), [("GOTOOLCHAIN=local\n", True), ("GOTOOLCHAIN=local\nGOFLAGS=-x\n", False)]
)
def test_of_go_env_only_the_default_that_we_override_may_differ(context, tiny, defaults, is_same):
    root = toolchain.acquire(context, tiny).root
    (root / "go.env").write_text(defaults)
    assert toolchain.matches(root, hash_tree(root), tiny) == is_same


def test_a_tree_that_go_unpacked_has_the_same_digest(context, tiny):
    root = toolchain.acquire(context, tiny).root
    shutil.copy(root / "src/go.mod", root / "src/_go.mod")
    assert toolchain.matches(root, toolchain.covered_files(root, tiny.host), tiny)


def test_an_installed_go_with_that_default_changed_is_locked_by_the_official_digest(space, context, tiny, tmp_path):
    installed = shutil.copytree(toolchain.acquire(context, tiny).root, tmp_path / "go")
    (installed / "go.env").write_text("GOTOOLCHAIN=local\n")
    here = space.at(GOROOT=installed).context
    assert toolchain.installed_pin(here, tiny.version) == tiny
    as_locked_before = tiny._replace(h1=toolchain.module_h1(hash_tree(installed), tiny))
    assert toolchain.acquire(here, as_locked_before).root == installed
    assert toolchain.official(here, as_locked_before) == tiny != as_locked_before


@pytest.fixture
def fetched_by_go(space, tiny, tmp_path):
    """An offline context whose GOMODCACHE has the toolchain, and that toolchain's folder."""
    need("go")
    go_mod = dirhash.h1({"go.mod": sha256(f"module {toolchain.MODULE}\n".encode())})
    name = f"{toolchain.MODULE} {tiny.module_version}"
    with servers.checksum_database(f"{name} {tiny.h1}\n{name}/go.mod {go_mod}\n") as database:
        space.at(GOSUMDB=database).call("go", "mod", "download", name.replace(" ", "@"))
    offline = space.at(GOPROXY="off", SCHEDFORGE_CACHE_DIR=tmp_path / "cache").context
    return offline, Path(space.env["GOMODCACHE"], name.replace(" ", "@"))


def test_a_toolchain_in_gos_module_cache_is_used(fetched_by_go, tiny):
    offline, _ = fetched_by_go
    assert toolchain.installed_pin(offline, tiny.version) == tiny
    assert (toolchain.acquire(offline, tiny).root / "bin/go").stat().st_mode & 0o111


@pytest.mark.parametrize("has_zip", [True, False])
def test_an_edited_toolchain_in_gos_module_cache_is_not_used(fetched_by_go, tiny, has_zip):
    offline, folder = fetched_by_go
    (folder / "bin/go").chmod(0o644)
    flip_byte(folder / "bin/go")
    if has_zip:
        assert (toolchain.acquire(offline, tiny).root / "bin/go").read_text() == TINY["bin/go"]
        return
    shutil.rmtree(folder.parents[1] / "cache")
    with pytest.raises(PipelineError, match="is not the locked toolchain"):
        toolchain.acquire(offline, tiny)


@pytest.mark.parametrize("vouches", [True, False])
def test_another_hosts_digest_is_locked_only_on_the_checksum_databases_word(project, upstream, vouches):
    mac = serve(upstream, toolchain.Pin(GO, "darwin-arm64", ""), TINY)
    go_mod = dirhash.h1({"go.mod": sha256(f"module {toolchain.MODULE}\n".encode())})
    name = f"{toolchain.MODULE} {mac.module_version}"
    with servers.checksum_database(f"{name} {mac.h1 if vouches else go_mod}\n{name}/go.mod {go_mod}\n") as database:
        result = project.at(GOSUMDB=database, GONOSUMDB="*").run("lock", "--toolchain", mac.host)
    if vouches:
        sources = {host: entry.source for host, entry in project.lock.go.toolchain.items()}
        assert sources == {mac.host: "checksum database", machine.host(): "installed copy"}
        assert project.lock.pin(mac.host) == mac
    else:
        assert (result.code, project.lock) == (1, None), result.text


def test_the_recipe_can_give_a_digest_where_there_is_no_checksum_database(project, tiny):
    project.fails(3, "lock", "--toolchain", "darwin-arm64", saying="GOSUMDB is off")
    project.append("schedforge.toml", f'[toolchain]\ndarwin-arm64 = "{tiny.h1}"\n')
    project.ok("lock", "--toolchain", "darwin-arm64")
    assert project.lock.go.toolchain["darwin-arm64"].source == "recipe"


@pytest.mark.parametrize(("cpus", "gibibytes"), [(2, 4), (64, 4), (4, 16), (8, 2)])
def test_tuning_stays_within_memory(cpus, gibibytes):
    settings = tuning(machine.Resources(cpus, gibibytes * limits.GIB))
    processes = int(settings["GOFLAGS"].removeprefix("-p=")) + 1
    assert processes * int(settings["GOMEMLIMIT"]) <= 0.75 * gibibytes * limits.GIB
    assert processes <= cpus + 1


@pytest.mark.acceptance
def test_gos_own_distpack_gives_our_digest_and_its_zip_builds_with_no_go_installed(built, upstream, tmp_path):
    need("go")
    pin = built.lock.pin(machine.host())
    copy = shutil.copytree(go_env("GOROOT"), tmp_path / "goroot")
    built.call("go", "build", "-o", tmp_path / "distpack", "cmd/distpack", cwd=tmp_path)
    built.at(GOROOT=copy).call(tmp_path / "distpack")
    module = Path(copy, "pkg/distpack", f"{pin.module_version}.zip")
    with zipfile.ZipFile(module) as archive:
        assert dirhash.h1({name: sha256(archive.read(name)) for name in archive.namelist()}) == pin.h1

    upstream.files[f"/{toolchain.MODULE}/@v/{module.name}"] = module.read_bytes()
    for output in ("dist", "build"):
        shutil.rmtree(built / output)
    bare = built.at(PATH="", SCHEDFORGE_CACHE_DIR=tmp_path / "cache")
    assert "downloading Go" in bare.ok("build").err
    assert "has the digest in lockfiles/SHA256SUMS" in bare.ok("verify").lines("ok")

    flip_byte(next((tmp_path / "cache/toolchains").glob("*/pkg/tool/*/link")))
    bare.at(GOPROXY="off").fails(1, "build", saying="/link (changed)")
    assert (built / SCHEDULER).exists()
