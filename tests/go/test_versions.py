import json
import random
from datetime import datetime

import pytest

from pipeline.core.digests import sha256
from pipeline.go import dirhash, modpath, versions
from tests.support.needs import need
from tests.support.workspace import CASES

VERSIONS = json.loads((CASES / "versions.json").read_text())
DIRHASH = json.loads((CASES / "dirhash.json").read_text())


@pytest.mark.parametrize("case", VERSIONS["pseudo"], ids=lambda case: case["version"])
def test_a_pseudo_version_is_taken_apart(case):
    pseudo = versions.parse_pseudo(case["version"])
    assert bool(versions.parse(case["version"])) == case["valid_semver"]
    assert bool(pseudo) == case["is_pseudo"]
    if pseudo:
        time = case["time"] and datetime.fromisoformat(case["time"])
        assert (*pseudo, pseudo.is_zero) == (case["base"], time, case["revision"], case["is_zero"])


@pytest.mark.parametrize("case", VERSIONS["make_pseudo"], ids=lambda case: case["version"])
def test_a_pseudo_version_is_made(case):
    time = datetime.fromisoformat(case["commit_time"])
    assert versions.make_pseudo(case["major"], case["older"], time, case["hash"]) == case["version"]


@pytest.mark.parametrize(("table", "key"), [("order", versions.order), ("go_versions", versions.go_order)])
def test_versions_are_ordered(table, key):
    for case in VERSIONS[table]:
        assert sorted(case["input"], key=key) == case["sorted"]
        assert len({key(version) for version in case["input"]}) == len(case["input"])
    for first, second in VERSIONS[f"{table}_ties"]:
        assert key(first) == key(second)


@pytest.mark.parametrize("case", VERSIONS["escape"], ids=lambda case: case["path"])
def test_capitals_are_escaped(case):
    assert modpath.escape_path(case["path"]) == case["escaped_path"]
    assert modpath.escape_version(case["version"]) == case["escaped_version"]


@pytest.mark.parametrize("case", VERSIONS["check"], ids=lambda case: f"{case['path']}@{case['version']}")
def test_paths_and_versions_are_checked(case):
    assert modpath.is_module_path(case["path"]) == case["path_valid"]
    assert (case["path_valid"] and modpath.suits_path(case["path"], case["version"])) == case["valid"]


@pytest.mark.parametrize("case", VERSIONS["private"], ids=lambda case: case["patterns"])
def test_private_patterns_match(case):
    assert modpath.matches_prefix(case["patterns"], case["path"]) == case["match"]


@pytest.mark.parametrize("case", DIRHASH["trees"], ids=lambda case: case["name"])
def test_a_tree_has_gos_hash(case):
    listing = {name: sha256(content.encode()) for name, content in case["files"].items()}
    assert dirhash.h1(listing, f"{case['prefix']}/") == case["h1"]


@pytest.mark.parametrize("case", DIRHASH["go_mod"], ids=lambda case: case["name"])
def test_a_go_mod_has_gos_hash(case):
    assert dirhash.h1({"go.mod": sha256(case["content"].encode())}) == case["h1"]


@pytest.mark.parametrize("seed", range(3))
def test_go_orders_random_versions_as_we_do(space, upstream, seed):
    need("go")
    pick = random.Random(seed).choice
    parts = ("0", "1", "9", "10", "rc", "rc1", "RC", "a-b", "-", "0a", "alpha")

    def version():
        prerelease = ".".join(pick(parts) for _ in range(pick(range(4))))
        return f"v{pick('01')}.{pick(parts[:4])}.{pick(parts[:4])}{'-' if prerelease else ''}{prerelease}"

    tags = list(dict.fromkeys(version() for _ in range(400)))
    upstream.publish("example.com/many", "v1.99.0")
    upstream.files["/example.com/many/@v/list"] += "\n".join(tags).encode()
    listed = space.call("go", "list", "-m", "-versions", "example.com/many").out.split()[1:-1]
    assert listed == sorted(tags, key=versions.order)
