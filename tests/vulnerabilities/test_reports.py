import os

import pytest

from tests.support.advisories import advisory, install
from tests.support.workspace import REPOSITORY, Workspace

LIB = "example.com/lib"


SCAN = ("scan", "--no-reachability")


IN_LIB = advisory(1, LIB, "0", "1.2.0")


@pytest.mark.real
def test_sarif_and_openvex_validate(built, tmp_path):
    install(built, IN_LIB, advisory(2, "stdlib", "0"), advisory(3, LIB, "0", "1.0.0"))
    built.append("schedforge.toml", '[[accept]]\nid = "GO-2099-0002"\nreason = "switched off"\nuntil = 2999-01-01\n')
    tickets = [f"GO-2099-000{number}" for number in (1, 2, 3)]
    sarif, vex = (
        built.write(f"../{form}", built.run(*SCAN, f"--{form}", *tickets).out) for form in ("sarif", "openvex")
    )
    go = Workspace(REPOSITORY / "tests/vulnerabilities/validate", dict(os.environ))
    go.call("go", "build", "-o", validate := tmp_path / "validate")
    go.call(validate, sarif, vex)
    built.edit("../sarif", '"error"', '"fatal"')
    assert "validation failed" in go.call(validate, sarif, vex, check=False).err
