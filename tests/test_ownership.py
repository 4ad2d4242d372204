"""We replace only what we made: no file of the user's changes or vanishes, under any verb."""

import os
import random
import shutil
from pathlib import Path

import pytest

from pipeline.core import files
from pipeline.stages.release import contents
from tests.support import miniature
from tests.support.advisories import advisory, install
from tests.support.workspace import APP, NATIVE, RELEASE, flip_byte

FORMS = ("file", "folder", "link to a file", "link to a folder", "link to nothing")


def plant(space, name, form):
    """Puts something of the user's at `name`. Returns a function that tells whether it is untouched."""
    path, outside = space / name, space.root.parent / "outside" / name.replace("/", "-")
    path.parent.mkdir(parents=True, exist_ok=True)
    place = outside if form.startswith("link") else path
    kept = place / "mine.txt" if form.endswith("folder") else place
    if form != "link to nothing":
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text("mine\n")
    if form.startswith("link"):
        path.symlink_to(outside)

    def is_untouched():
        if form.startswith("link") and not (path.is_symlink() and path.readlink() == outside):
            return False
        return not os.path.lexists(outside) if form == "link to nothing" else kept.read_text() == "mine\n"

    return is_untouched


def refusals():
    """A path, the verb that would write it, the way to another place, and the forms that are no obstacle."""
    rows = [
        ("build", ["lock"], "build =", ["folder"]),
        ("build/module", ["lock"], "build =", []),
        ("build/module", ["build"], "build =", []),
        ("build/module/go.mod", ["vendor"], "build =", []),
        ("build/module/vendor", ["lock"], "build =", []),
        ("build/vendor.sha256", ["build"], "build =", []),
        ("dist", ["build"], "dist =", ["folder"]),
        (f"dist/{NATIVE}", ["check"], "dist =", ["folder"]),
        (APP, ["build"], "--output", []),
        ("dist/build.json", RELEASE, "dist =", []),
        ("dist/SHA256SUMS", ["build"], "dist =", []),
        ("release", RELEASE, "release =", []),
        ("release/SHA256SUMS", RELEASE, "--output", []),
        ("release/run.sigstore.json", RELEASE, "release =", []),
        ("lockfiles/SHA256SUMS", ["build", "--record"], "lockfiles =", []),
        ("lockfiles/schedforge.lock", ["lock"], "lockfiles =", []),
        ("lockfiles", ["lock"], "lockfiles =", ["folder"]),
        ("out", [*RELEASE, "--output", "out"], "--output", []),
        ("out", ["build", "--output", "out"], "--output", ["folder"]),
        ("bundle.tar", ["vendor", "--bundle", "bundle.tar"], "another file", []),
    ]
    for name, verb, way, harmless in rows:
        yield pytest.param(name, verb, way, [form for form in FORMS if form not in harmless], id=f"{verb[0]} {name}")


@pytest.mark.parametrize(("name", "verb", "way", "forms"), list(refusals()))
def test_what_is_in_the_way_is_named_before_any_work_and_kept(app, name, verb, way, forms):
    app.ok("lock")
    shutil.rmtree(app / "build")
    for form in forms:
        files.remove(app / name)
        files.remove(app.root.parent / "outside")
        is_untouched = plant(app, name, form)
        said = app.fails(2, *verb, saying=[Path(name).name, way]).err
        assert said.startswith("error: "), form
        assert is_untouched(), form


@pytest.mark.parametrize("verb", [["check"], ["build", "--merge", "../job"]])
def test_a_link_on_the_way_to_dist_is_not_followed(built, verb):
    shutil.move(built / "dist", built / "../job")
    built.append("schedforge.toml", '[folders]\ndist = "out/dist"\n')
    plant(built, "out", "link to a folder")
    built.fails(2, *verb, saying="out is in the way")
    assert list(built.listing("../outside")) == ["out/mine.txt"]


def test_a_link_on_the_way_to_a_generated_file_is_not_followed(built):
    shutil.rmtree(built / "cmd")
    plant(built, "cmd", "link to a folder")
    built.fails(2, "lock", saying="cmd is in the way")
    assert list(built.listing("../outside")) == ["cmd/mine.txt"]


def test_a_link_that_appears_while_a_release_is_made_is_kept(built, monkeypatch):
    write = contents.write

    def after_a_link(*arguments):
        plant(built, "release", "link to nothing")
        return write(*arguments)

    monkeypatch.setattr(contents, "write", after_a_link)
    built.fails(2, *RELEASE, saying="release is in the way")
    assert (built / "release").is_symlink()


@pytest.mark.parametrize("name", ["notes.txt", "extra.go", "vendor/example.com/lib/notes.txt"])
def test_a_file_put_in_our_own_module_is_not_removed(built, name):
    is_untouched = plant(built, f"build/module/{name}", "file")
    for verb in (["vendor"], ["lock", "--upgrade", "example.com/lib"]):
        built.fails(2, *verb, saying=f"{name} is in the way")
    assert is_untouched()


def test_an_edit_to_the_vendor_tree_is_named_when_a_new_lock_replaces_it(built):
    flip_byte(built / "build/module/vendor/example.com/lib/lib.go")
    assert "lib/lib.go (changed)" in built.ok("lock", "--upgrade", "example.com/lib").out


@pytest.mark.parametrize("verb", ["lock", "vendor", "build"])
def test_the_scratch_folder_of_a_killed_run_goes_even_when_there_is_nothing_to_do(built, verb):
    abandoned = built / "build/.partial-0123456789ab"
    (abandoned / "stub").mkdir(parents=True)
    built.ok(verb)
    assert not abandoned.exists()


def test_dist_is_shared_with_other_tools_and_an_edited_record_removes_none_of_their_files(built):
    kept = [plant(built, name, "file") for name in ("dist/package.whl", f"dist/{NATIVE}/notes", "dist/.partial-mine")]
    built.edit("dist/build.json", "kube-scheduler", "notes")
    built.ok("build", "--suffix", "next")
    built.fails(1, "verify", saying="package.whl is not listed")
    assert all(is_untouched() for is_untouched in kept)


@pytest.mark.parametrize("name", [f"{NATIVE}/kube-scheduler", "build.json", "SHA256SUMS"])
def test_a_file_of_ours_that_was_cut_short_is_replaced(built, name):
    whole = built.listing("dist")
    path = built / "dist" / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    built.ok("build")
    assert built.listing("dist") == whole


def test_checksums_regenerated_over_a_users_file_do_not_make_it_a_releases(released):
    is_untouched = plant(released, "release/mine.oci.tar", "file")
    released.call("sh", "-c", "sha256sum * > ../sums && mv ../sums SHA256SUMS", cwd="release")
    released.fails(2, *RELEASE, saying="mine.oci.tar, which is not a release's")
    assert is_untouched()


def test_a_file_managers_litter_neither_stops_a_release_nor_is_lost(released):
    is_untouched = plant(released, "release/.DS_Store", "file")
    released.ok(*RELEASE)
    assert is_untouched()


def test_a_signature_that_the_user_added_to_a_release_is_not_lost(built):
    built.ok(*RELEASE)
    built.write("release/SHA256SUMS.sigstore.json", '{"mediaType":"as cosign writes it"}')
    built.fails(2, *RELEASE, saying="SHA256SUMS.sigstore.json, which is not a release's")


def test_a_module_with_no_record_of_its_own_files_is_ours_as_far_as_it_is_go(app):
    """As 0.1.0 left it."""
    app.write("embeds.go", 'package main\n\nimport "embed"\n\n//go:embed static\nvar static embed.FS\n')
    app.write("static/old.html", "")
    app.ok("lock")
    app.ok("vendor")
    app.write("build/vendor.sha256", app.read("build/vendor.sha256").partition("#")[0])
    (app / "static/old.html").rename(app / "static/new.html")
    app.write("build/module/notes.txt", "mine")
    assert "old.html" not in app.fails(2, "vendor", saying="notes.txt").err
    (app / "build/module/notes.txt").unlink()
    app.ok("vendor")
    assert not (app / "build/module/static/old.html").exists()


def test_a_linked_go_mod_is_not_replaced_by_a_file(app):
    app.write("main.go", miniature.importing("example.com/lib"))
    (app / "go.mod").rename(app / "real.mod")
    (app / "go.mod").symlink_to("real.mod")
    app.fails(2, "lock", saying="the link")
    assert (app / "go.mod").is_symlink()


@pytest.mark.parametrize("name", [".gitignore", "schedforge.toml", "deploy", "demo/plugin.go", "nox"])
@pytest.mark.parametrize("form", ["link to a folder", "link to nothing"])
def test_init_writes_through_no_link(space, name, form):
    is_untouched = plant(space, name, form)
    space.fails(2, "init", "--plugin", "Demo", "--workflow")
    assert is_untouched()
    assert list(space.listing()) == [name]


def test_init_chooses_other_folders_where_the_repository_has_its_own(space):
    kept = [plant(space, name, "folder") for name in ("dist", "release", "build/module")]
    space.ok("init", "--go", miniature.GO)
    assert "/release/" not in space.read(".gitignore").splitlines()
    for verb in (["lock"], RELEASE, ["verify"], ["verify", "schedforge-release"]):
        space.ok(*verb)
    assert all(is_untouched() for is_untouched in kept)


def test_every_folder_can_be_moved_by_the_recipe_or_for_one_run(app):
    names = ("lockfiles", "build", "dist", "release")
    kept = [plant(app, name, "file") for name in names]
    app.append("schedforge.toml", "[folders]\n" + "".join(f'{name} = "out/{name}/"\n' for name in names))
    app.ok("lock")
    assert f"out/dist/{NATIVE}/app" in app.ok("build", "--record").out
    assert "has the digest in out/lockfiles/SHA256SUMS" in app.ok("verify").lines("ok")
    app.ok(*RELEASE)
    app.ok(*RELEASE, "--output", "../elsewhere")
    app.ok("verify", "../elsewhere")
    assert app.ok("diff", "out/release", "../elsewhere").out == app.ok("diff", ".", ".").out == "no difference\n"
    app.fails(2, "publish", saying="no usable repository")
    app.ok("build", "--merge", "out/dist", "--output", "../merged")
    app.ok("verify", "../merged")
    app.fails(2, *RELEASE, "--output", "out/dist/release", saying="would overlap")
    assert all(is_untouched() for is_untouched in kept)


@pytest.mark.parametrize("form", ["file", "folder", "link to a folder"])
def test_a_folder_of_the_users_is_not_taken_for_a_part_of_the_cache(app, form):
    own = app.at(SCHEDFORGE_CACHE_DIR=app / "cache")
    is_untouched = plant(own, "cache/scratch", form)
    old = own.write("cache/build/aa/00/00-d", "theirs")
    os.utime(old, (0, 0))
    own.fails(2, "lock", saying=["cache/scratch", "SCHEDFORGE_CACHE_DIR"])
    own.ok("cache", "--prune", "--unused", "1")
    own.ok("cache", "--prune")
    assert is_untouched()
    assert old.exists()


def test_pruning_stops_at_a_file_put_in_a_part_of_the_cache(space):
    own = space.at(SCHEDFORGE_CACHE_DIR=space / "cache")
    own.context.cache.area("build")
    is_untouched = plant(own, "cache/build/notes.txt", "file")
    own.fails(2, "cache", "--prune", saying="notes.txt is in the way")
    assert is_untouched()


PLACES = (
    *("build", "build/module", "build/module/main.go", "build/module/docs/a.md", "build/module/vendor"),
    *("build/module/vendor/x/y.go", "build/vendor.sha256", "build/.partial-x", ".partial-x"),
    *("dist", f"dist/{NATIVE}", APP, "dist/linux-s390x/app", "dist/build.json", "dist/SHA256SUMS", "dist/notes"),
    *("release", "release/SHA256SUMS", "release/inputs.tar", "release/app.oci.tar", "release/notes"),
    *("lockfiles/SHA256SUMS", "bundle.tar", "noxfile.py", "nox", ".github", "out", "out/build.json"),
)
VERBS = (
    *(["lock"], ["lock", "--upgrade", "example.com/lib"], ["vendor"], ["vendor", "--check"], ["outdated"]),
    *(["build"], ["build", "--record"], ["build", "--suffix", "x"], ["build", "--merge", "../job"], ["check"]),
    *(["build", "--output", "out"], RELEASE, [*RELEASE, "--output", "out"], ["verify"], ["verify", "release"]),
    *(["scan", "--no-reachability"], ["init", "--workflow"], ["audit", "--fix"], ["doctor", "--offline"]),
)


@pytest.mark.parametrize("seed", range(12))
def test_no_file_of_the_users_changes_or_vanishes_under_any_verb(app, seed):
    chance = random.Random(seed)
    miniature.write_app(app, miniature.importing("example.com/lib"), "require example.com/lib v1.0.0\n")
    install(app, advisory(1, "example.com/lib", "0", "1.1.0"))
    for verb in (["lock"], RELEASE):
        app.ok(*verb)
    shutil.copytree(app / "dist", app / "../job")
    for output in chance.sample(["build", "dist", "release"], chance.randint(0, 3)):
        shutil.rmtree(app / output)
    own = {name: app.read(name) for name in ("main.go", "schedforge.toml")}
    planted = {}
    for verb in chance.sample(VERBS, len(VERBS)):
        inside_planted = tuple(f"{name}/" for name in planted)
        free = [name for name in PLACES if not os.path.lexists(app / name) and not name.startswith(inside_planted)]
        if free and chance.random() < 0.3:
            name = chance.choice(free)
            planted[name] = plant(app, name, chance.choice(FORMS))
        assert app.run(*verb).code in (0, 1, 2)
        assert [name for name, is_untouched in planted.items() if not is_untouched()] == [], verb
        assert {name: app.read(name) for name in own} == own
    assert planted
