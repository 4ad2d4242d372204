import gzip
import json
import zipfile

import pytest

from tests.support.advisories import advisory, database
from tests.support.web import Web

LIB = "example.com/lib"


SCAN = ("scan", "--no-reachability")


IN_LIB = advisory(1, LIB, "0", "1.2.0")


def rules(result):
    return [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]


def test_a_url_a_zip_and_a_plain_folder_give_the_same_answer(built, tmp_path):
    files = database(IN_LIB)
    with zipfile.ZipFile(tmp_path / "vulndb.zip", "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    built.write("../plain/GO-2099-0001.json", json.dumps(IN_LIB))
    with Web(lambda request: (200, gzip.compress(files[request.path[1:-3]]))) as web:
        for location in (web.url, tmp_path / "vulndb.zip", tmp_path / "plain"):
            assert rules(built.run(*SCAN, "--json", "--db", location)) == [("GO-2099-0001", "error")]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no vulnerability database"),
        ({"README": b""}, "is empty"),
        (database(), "is empty"),
        (database(IN_LIB) | {"ID/GO-2099-0001.json": json.dumps(IN_LIB).encode()[:90]}, "GO-2099-0001.json"),
        (database(IN_LIB | {"schema_version": "2.0.0"}), "unknown schema version 2.0.0"),
    ],
)
def test_a_missing_empty_or_damaged_database_is_an_error(built, files, words):
    for name, content in files.items():
        built.write(f"../bad/{name}", content)
    built.fails(2, *SCAN, "--db", "../bad", saying=words)
