import json

import pytest

from pipeline.vulnerabilities import osv
from tests.support.advisories import advisory

LIB = "example.com/lib"


@pytest.mark.parametrize(
    ("events", "version", "fixed"),
    [
        (("0", "1.2.0"), "v0.0.0-20200101000000-aaaaaaaaaaaa", "v1.2.0"),
        (("0", "1.2.0"), "v1.1.1-0.20200101000000-aaaaaaaaaaaa", "v1.2.0"),
        (("0", "1.2.0"), "v1.2.0-rc.1", "v1.2.0"),
        (("0", "1.2.0"), "v1.2.0", "v1.2.0"),
        (("1.3.0", "1.3.5", "0", "1.2.0"), "v1.2.5", "v1.2.5"),
        (("1.3.0", "1.3.5", "0", "1.2.0"), "v1.3.0", "v1.3.5"),
        (("0", "1.2.0", "1.3.0"), "v9.0.0", None),
    ],
)
def test_ranges_give_the_lowest_fix(events, version, fixed):
    assert osv.parse(json.dumps(advisory(1, LIB, *events)).encode(), "e").lowest_fix(LIB, version) == fixed
