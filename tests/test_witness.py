"""The artifact is the witness: no edit to one record turns a failing `verify` or `scan` into a pass.

Each case leaves an artifact wrong. Then one record at a time is removed, cut down, swapped for that of a build which
would pass, or changed to match what is on disk.
"""

import json
import random
import re
import shutil
import tomllib

import pytest
import tomli_w

from pipeline.artifacts import checksums
from pipeline.core.digests import digest_of, hash_file
from tests.support import miniature
from tests.support.advisories import advisory, install
from tests.support.workspace import APP, NATIVE, RELEASE

LIB = "example.com/lib"
LOCK = "lockfiles/schedforge.lock"
SCAN = ("scan", "--no-reachability")
IN_PROJECT = (LOCK, "dist/build.json", "dist/SHA256SUMS", "lockfiles/SHA256SUMS", "build/vendor.sha256")
BINARY = f"release/app-{NATIVE}"
IN_RELEASE = ("release/SHA256SUMS", "release/provenance.intoto.json", f"{BINARY}.cdx.json", f"{BINARY}.spdx.json")
EDITS_PER_RECORD = 14


@pytest.fixture
def history(app, tmp_path):
    """Two programs, released with a vulnerable module (kept in ../old), and then with the fixed one."""
    miniature.write_app(app, miniature.importing(LIB), f"require {LIB} v1.0.0\n")
    app.write("cmd/other/main.go", miniature.importing())
    app.append("schedforge.toml", '[[program]]\nname = "other"\npackage = "example.com/app/cmd/other"\n')
    install(app, advisory(1, LIB, "0", "1.2.0"))
    for upgrade, copy in (([], "old"), (["--upgrade", LIB], "new")):
        for verb in (["lock", *upgrade], RELEASE, ["build", "--record"]):
            app.ok(*verb)
        shutil.copytree(app.root, tmp_path / copy)
    return app


def old_binary(space):
    shutil.copy(space / "../old" / APP, space / APP)


def missing_binary(space):
    (space / APP).unlink()


def text_for_a_binary(space):
    space.write(APP, "not a binary")


def edited_source(space):
    space.append("main.go", "\nvar edited = true\n")


def vulnerable(space):
    shutil.copytree(space / "../old", space.root, dirs_exist_ok=True)


def vulnerable_and_not_built(space):
    vulnerable(space)
    shutil.rmtree(space / "dist")


def old_in_release(name):
    def swap(space):
        shutil.copy(space / "../old" / name, space / name)

    swap.__name__ = f"old {name}"
    return swap


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def tree_edits(document, others):
    """Each entry dropped, each flag flipped, and each value taken from another build's record."""
    for *parents, key in list(paths_in(document)):
        for other in (None, *others):
            edited = json.loads(json.dumps(document))
            holder, donor = edited, other
            try:
                for step in parents:
                    holder, donor = holder[step], donor and donor[step]
                if other is None:
                    del holder[key]
                else:
                    holder[key] = not holder[key] if isinstance(holder[key], bool) else donor[key]
            except (KeyError, IndexError, TypeError):
                continue
            if edited != document:
                yield edited


def sealed(tables):
    return tomli_w.dumps(tables | {"seal": {name: digest_of(table)[-16:] for name, table in tables.items()}})


def edits_of(space, name, chance):
    """New contents for a record; None removes it."""
    text = space.read(name)
    versions = [space.read(f"../{copy}/{name}") for copy in ("old", "new")]
    matching = text
    for file, digest in space.at(space / "../new").listing().items():
        if file.startswith(("dist/", "release/")) and (space / file).is_file():
            matching = matching.replace(digest, hash_file(space / file))
    yield from (None, "", *versions, matching)
    if name.endswith("SHA256SUMS") and name != "lockfiles/SHA256SUMS":
        folder = name.partition("/")[0]
        present = {
            file: digest for file, digest in space.listing(folder).items() if not re.search("SUMS|build.json", file)
        }
        yield checksums.dump(present, checksums.read(space / name).inputs).decode()
    if name.endswith(".json"):
        small = [json.dumps(edited) for edited in tree_edits(json.loads(matching), list(map(json.loads, versions)))]
    elif name == LOCK:
        own, *others = (
            {key: table for key, table in tomllib.loads(each).items() if key != "seal"} for each in (text, *versions)
        )
        small = list(map(sealed, tree_edits(own, others)))
        yield from (sealed(own | {table: other[table]}) for other in others for table in ("module", "digests"))
        yield sealed(own | {"module": {}})
        yield sealed(own | {"module": {LIB: own["module"][LIB] | {"linked": False}}})
        yield sealed(own | {"program": {"other": own["program"]["other"]}})
    else:
        lines = matching.splitlines(True)
        small = ["".join(lines[:number] + lines[number + 1 :]) for number in range(len(lines))]
    yield from chance.sample(small, min(len(small), EDITS_PER_RECORD))


@pytest.mark.parametrize(
    ("spoil", "command", "records"),
    [
        (old_binary, ["verify"], IN_PROJECT),
        (missing_binary, ["verify"], IN_PROJECT),
        (text_for_a_binary, ["verify"], IN_PROJECT),
        (edited_source, ["verify"], IN_PROJECT),
        (old_binary, SCAN, IN_PROJECT),
        (vulnerable, SCAN, IN_PROJECT),
        (vulnerable_and_not_built, SCAN, [LOCK]),
        (vulnerable, [*SCAN, "release"], IN_RELEASE),
        *((old_in_release(name), ["verify", "release"], IN_RELEASE) for name in (BINARY, "release/app.oci.tar")),
        *((old_in_release(name), [*SCAN, "release"], IN_RELEASE[:2]) for name in (BINARY, "release/app.oci.tar")),
    ],
    ids=lambda value: getattr(value, "__name__", None) or " ".join(value[:1]),
)
def test_no_edit_to_one_record_turns_a_failure_into_a_pass(history, spoil, command, records):
    history.ok(*command)
    spoil(history)
    history.fails(1, *command)
    for name in records:
        original = history.read(name)
        for edited in dict.fromkeys(edits_of(history, name, random.Random(name))):
            (history / name).unlink() if edited is None else history.write(name, edited)
            result = history.run(*command)
            assert result.code in (1, 2), f"{name}:\n{edited}\n{result.text}"
            history.write(name, original)
