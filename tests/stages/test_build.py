import os
import pty
import shutil
from pathlib import Path

import pytest

from pipeline.go import buildinfo
from pipeline.go.compiler import PLATFORMS
from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import NATIVE, SCHEDULER, flip_byte

HOSTILE = {
    "GOFLAGS": "-tags=evil -race",
    "GOEXPERIMENT": "arenas",
    "GOAMD64": "v3",
    "CGO_ENABLED": "1",
    "TZ": "Asia/Kathmandu",
    "LC_ALL": "tr_TR",
}


def facts(space):
    return space.call(space / SCHEDULER, "--facts").out.splitlines()


def rebuilds(space, *arguments):
    return bool(space.ok("build", "--json", *arguments).json["compiled"])


def test_the_binary_has_every_stamp_in_both_packages(built):
    stamps = ["v1.37.2", "1", "37", miniature.COMMIT, "clean", "2026-06-01T12:00:00Z"]
    assert facts(built) == [*stamps, *stamps, "client v0.36.0", "lib v1.1.0", "Demo first"]


def test_we_read_build_info_as_go_does(built):
    info = buildinfo.read(built / SCHEDULER)
    rows = [line.split("\t")[1:] for line in built.call("go", "version", "-m", SCHEDULER).out.splitlines()[1:]]
    assert {row[1]: row[2] for row in rows if row[0] == "dep"} == {path: m.version for path, m in info.modules.items()}
    assert [row[1] for row in rows if row[0] == "build"] == [f"{key}={value}" for key, value in info.settings.items()]
    assert built.call("go", "tool", "buildid", SCHEDULER).out.strip() == info.build_id


def test_another_folder_sandbox_and_a_hostile_environment_give_the_recorded_digest(built, tmp_path):
    clone = shutil.copytree(built.root, tmp_path / "thé clone/x y", ignore=shutil.ignore_patterns("build", "dist"))
    (clone.parent / "go.work").write_text("go 1.26.0\n\ngodebug panicnil=1\n")
    other = built.at(clone, SCHEDFORGE_CACHE_DIR=tmp_path / "émpty cache", **HOSTILE)
    with other.spawn("build", "--sandbox", "host", umask=0o077) as process:
        assert "compiling 0 " not in process.communicate()[1]
    assert "has the digest in lockfiles/SHA256SUMS" in other.ok("verify").lines("ok")
    other.ok("check", "--sandbox", "host")


def test_nothing_is_rebuilt_for_a_readme_a_test_or_an_unused_package(built):
    built.write("demo/README.md", "Hello")
    built.write("demo/demo_test.go", 'package demo\nimport _ "example.com/other"\n')
    built.write("unused/unused.go", "package unused\nsyntax error")
    assert not rebuilds(built)


def test_an_edit_that_keeps_size_and_mtime_is_built(built):
    assert not rebuilds(built)
    flip_byte(built / "demo/demo.go", miniature.PLUGIN_GO.index("first"))
    assert rebuilds(built)
    assert facts(built)[-1] == "Demo girst"


def test_an_embedded_file_is_an_input(built):
    built.write(
        "demo/demo.go",
        'package demo\nimport _ "embed"\n//go:embed data/*.txt\nvar s string\n'
        "func New(string) (string, error) { return s, nil }",
    )
    for word in ("one", "two"):
        built.write("demo/data/word.txt", word)
        built.ok("build")
        assert facts(built)[-1] == f"Demo {word}"


def test_a_suffix_or_a_named_sandbox_rebuilds(built):
    assert rebuilds(built, "--suffix", "v1.37.2-acme.1")
    assert facts(built)[0] == "v1.37.2-acme.1"
    assert "not recorded" in built.ok("verify").out
    need("bwrap")
    assert rebuilds(built, "--suffix", "acme.1", "--sandbox", "host")
    built.fails(2, "build", "--suffix", "a -X b", saying="cannot be a version's suffix")


def test_a_changed_binary_is_named_and_replaced(built):
    flip_byte(built / SCHEDULER)
    assert "kube-scheduler was changed after it was built" in built.ok("build").err
    built.ok("verify")


def test_a_compile_error_is_shown_as_go_printed_it_and_the_old_binary_stays(built):
    before = built.listing("dist")
    built.edit("demo/demo.go", '"first"', "nope")
    built.fails(2, "build", saying="# example.com/sched/demo\ndemo/demo.go:4:9: undefined: nope\n")
    assert built.listing("dist") == before


def test_a_missing_constructor_or_package_is_named(built):
    built.edit("demo/demo.go", "func New", "func Make")
    built.fails(2, "build", saying="has no constructor New")
    shutil.rmtree(built / "demo")
    built.fails(2, "build", saying="example.com/sched/demo, which does not exist")


def test_a_link_that_leaves_the_source_is_refused(built):
    (built / "demo/more.go").symlink_to(built.write("../outside.go", "package demo\n"))
    built.fails(2, "build", saying="demo/more.go is a link that leaves `source`")


def test_auto_says_what_isolation_it_really_got(built, tmp_path):
    shutil.rmtree(built / "dist")
    bare = built.at(PATH=Path(shutil.which("go")).parent)
    assert "sandbox: host (clean environment; the network is NOT cut" in bare.ok("build").err
    bare.fails(3, "build", "--sandbox", "bwrap", saying="bubblewrap is not installed")
    bare.fails(3, "build", "--sandbox", "docker", saying="no Docker engine answers")
    bare.fails(3, "release", saying="--sandbox host")


def test_a_terminal_gets_a_bar_that_counts_packages(built):
    built.edit("demo/demo.go", "first", "bar")
    ours, theirs = pty.openpty()
    with built.at(TERM="xterm").spawn("build", stderr=theirs) as process:
        assert process.wait() == 0
    shown = os.read(ours, 65536).decode(errors="replace")
    assert f"/{built.lock.program['kube-scheduler'].packages}" in shown


def test_a_dependencys_own_program_is_locked_built_and_checked(space, upstream):
    need("go")
    main = 'package main\n\nimport "example.com/lib"\n\nfunc main() { println(lib.Name()) }\n'
    upstream.publish(
        "example.com/tools", "v0.3.0", {"cmd/tool/main.go": main}, go_mod="require example.com/lib v1.0.0\n"
    )
    program = '[[program]]\nname = "tool"\npackage = "example.com/tools/cmd/tool"\nversion = "v0.3.0"\n'
    space.write("schedforge.toml", f'go = "{miniature.GO}"\n{program}')
    space.ok("lock")
    space.call("go", "mod", "tidy", cwd="lockfiles")
    assert "2 modules as locked" in space.ok("check").lines("ok")
    assert space.call(space / f"dist/{NATIVE}/tool").err == "lib v1.0.0\n"


@pytest.mark.real
def test_every_platform_is_built_by_its_own_job_merged_and_run(built, tmp_path):
    need("qemu-aarch64", "qemu-ppc64le", "qemu-s390x")
    for platform in PLATFORMS:
        built.ok("build", "--platform", platform)
        shutil.move(built / "dist", tmp_path / "jobs" / platform[6:])
    built.ok("build", "--merge", *(tmp_path / "jobs").iterdir())
    checked = built.ok("check")
    assert "building" not in checked.err
    assert checked.lines("ok").count("prints Kubernetes v1.37.2") == 4
    without_qemu = built.at(PATH=Path(shutil.which("go")).parent).ok("check")
    assert without_qemu.lines("not checked").count("was not run") == 3


def test_folders_with_other_inputs_or_altered_binaries_do_not_merge(built):
    shutil.copytree(built / "dist", built / "../first")
    built.ok("build", "--suffix", "other")
    shutil.move(built / "dist", built / "../second")
    built.fails(1, "build", "--merge", "../first", "../second", saying="was built from the inputs")
    flip_byte(built / f"../first/{NATIVE}/kube-scheduler")
    built.fails(1, "build", "--merge", "../first", saying="is not what its job built")
    assert not (built / "dist").exists()


@pytest.mark.real
def test_a_fips_module_is_locked_by_its_real_name_and_confirmed_from_the_binary(built):
    built.prepend("schedforge.toml", 'fips = "v1.0.0"\n')
    built.write("demo/more.go", 'package demo\n\nimport _ "crypto/sha256"\n')
    built.ok("lock")
    assert built.lock.flags.fips.startswith("v1.0.0-")
    assert f"FIPS 140 module {built.lock.flags.fips}" in built.ok("check").lines("ok")
