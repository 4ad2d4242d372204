"""Past a limit comes a quick refusal, under a cap on memory and processor time."""

import resource

import pytest

from pipeline.core.limits import GIB, MIB


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (300 * MIB, 300 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("schedforge.toml", ["build"]),
        ("lockfiles/schedforge.lock", ["build"]),
        ("go.mod", ["audit", "--offline"]),
        ("go.sum", ["build"]),
        ("SUMS", ["verify", "SUMS"]),
        ("bundle", ["build", "--bundle", "bundle"]),
    ],
)
def test_a_huge_file_is_refused(built, name, arguments):
    with (built / name).open("wb") as file:
        file.truncate(5 * GIB)
    with built.spawn(*arguments, preexec_fn=capped) as process:
        error = process.communicate()[1]
    (built / name).unlink()
    assert process.returncode == 2, error
    assert "large" in error
