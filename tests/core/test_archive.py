import io
import tarfile
import zipfile

import pytest

from pipeline.core import archive, limits
from pipeline.core.archive import Member
from pipeline.core.errors import InputError, VerificationError


def names_in(data):
    with archive.open_tar(io.BytesIO(data), "x.tar") as entries:
        return {name: content.read() for name, content in entries}


def header(name, kind=tarfile.REGTYPE, size=0):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


def test_a_tar_does_not_depend_on_order_mode_or_time(tmp_path):
    (tmp_path / "f").write_text("one")
    (tmp_path / "f").chmod(0o600)
    first, second = io.BytesIO(), io.BytesIO()
    archive.write_tar(first, {"b/é" * 60: Member(tmp_path / "f"), "a": Member(b"two")})
    archive.write_tar(second, {"a": Member(b"two"), "b/é" * 60: Member(b"one")})
    assert first.getvalue() == second.getvalue()
    assert names_in(first.getvalue()) == {"a": b"two", "b/é" * 60: b"one"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (header("../x"), "points outside"),
        (header("/etc/x"), "points outside"),
        (header("a", tarfile.SYMTYPE), "link or a device"),
        (header("a", tarfile.LNKTYPE), "link or a device"),
        (header("a") * 2, "occurs twice"),
        (header("a/" * 100 + "b"), "nested more than"),
        (header("a", size=5 * limits.GIB), "more than 4 GiB"),
        (header("a", tarfile.GNUTYPE_LONGNAME, limits.GIB), "header is too large"),
        (header("a", size=9000) + b"short", "truncated"),
        (b"not a tar", "truncated or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_or_damaged_tar_is_refused(data, cause):
    with pytest.raises((InputError, VerificationError), match=cause):
        names_in(data)


def test_a_zip_that_would_unpack_past_the_limit_is_refused_before_it_is_read():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("zeros", bytes(2 * limits.MIB))
    with pytest.raises(InputError, match="more than 1 MiB"):
        archive.admitted(zipfile.ZipFile(packed), "x.zip", limits.MIB)
