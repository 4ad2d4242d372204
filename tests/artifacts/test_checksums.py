import json

import pytest

from pipeline.artifacts import checksums
from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError
from tests.support.workspace import CASES

EXPECTED = json.loads((CASES / "checksums/expected.json").read_text())


@pytest.mark.parametrize("case", EXPECTED["cases"], ids=lambda case: case["file"])
def test_every_dialect_is_judged_with_no_go_and_no_project(space, case):
    result = space.at(PATH="").run("verify", "--json", CASES / "checksums" / case["file"])
    assert result.code == {"ok": 0, "mismatch": 1, "refuse": 2}[case["verdict"]]
    if case["verdict"] != "refuse":
        read = checksums.read(CASES / "checksums" / case["file"])
        assert (read.algorithm, list(read.hashes)) == (case["algorithm"], case["covers"])
        assert [finding["message"].split(" ")[0] for finding in result.json["findings"]] == case["failing"]


def test_a_link_out_of_the_folder_is_not_followed(space):
    (space / "link").symlink_to(outside := space.write("../outside", "secret"))
    space.write("SUMS", f"{hash_file(outside)}  link\n")
    space.fails(1, "verify", "SUMS", saying="link is missing")


def test_comments_alone_prove_nothing():
    with pytest.raises(InputError, match="proves nothing"):
        checksums.parse("# nothing\n", "SUMS")
