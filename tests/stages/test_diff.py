import shutil

import msgspec
import pytest

from pipeline.building import binarydiff
from pipeline.go import buildinfo
from pipeline.project import lock as lockfile
from tests.support.workspace import SCHEDULER


def change_flag(built):
    lock = built.lock
    flags = msgspec.structs.replace(lock.flags, strip=False)
    built.write("lockfiles/schedforge.lock", lockfile.dump(msgspec.structs.replace(lock, flags=flags)))


def change_stamp(built):
    built.prepend("schedforge.toml", 'suffix = "acme.1"\n')
    built.ok("lock")


@pytest.mark.parametrize(
    ("change", "cause", "name"),
    [
        (change_stamp, "stamp", "gitVersion"),
        (change_flag, "flag", "stripped"),
        (lambda built: built.ok("lock", "--upgrade", "example.com/lib"), "module", "example.com/lib"),
        (
            lambda built: built.edit("demo/demo.go", "\treturn", "\tprintln(config, config)\n\treturn"),
            "source",
            "own code",
        ),
    ],
)
def test_diff_names_the_one_cause_before_the_bytes(built, change, cause, name):
    shutil.copy(built / SCHEDULER, built / "../before")
    change(built)
    built.ok("build")
    changes = built.ok("diff", "--json", "../before", SCHEDULER).json["changes"]
    assert (changes[0]["cause"], changes[0]["name"]) == (cause, name)
    assert {change["cause"] for change in changes[1:]} <= {"function", "section"}
    assert cause != "source" or "example.com/sched/demo.New" in [change["name"] for change in changes]


def test_diff_names_another_toolchain(built):
    version = buildinfo.read(built / SCHEDULER).go
    other = built.write(
        "../other", (built / SCHEDULER).read_bytes().replace(f"go{version}".encode(), f"go2{version[1:]}".encode())
    )
    assert binarydiff.compare(built / SCHEDULER, other)[0].cause == "toolchain"


def test_diff_of_two_locks_shows_what_moved(built):
    shutil.copy(built / "lockfiles/schedforge.lock", built / "../old.lock")
    assert built.ok("diff", "../old.lock", ".").out == "no difference\n"
    built.ok("lock", "--upgrade", "example.com/lib")
    assert built.ok("diff", "../old.lock", ".").out.split()[-5:] == [
        "example.com/lib",
        "v1.1.0",
        "v1.2.0",
        "go.mod",
        "yes",
    ]
    built.fails(2, "diff", "../old.lock", SCHEDULER, saying="two of one kind")
    built.write("../cut", (built / SCHEDULER).read_bytes()[:5000])
    built.fails(2, "diff", "../cut", SCHEDULER, saying="cannot be read as a Go binary")
