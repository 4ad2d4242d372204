"""What the user asks of `verify`, and the checks that follow from that alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts.release import BUNDLE_SUFFIX
from pipeline.core.report import Verdict


class Request(NamedTuple):
    key: Path | None = None
    rebuild: bool = False
    sandbox: str = "auto"
    suffix: str | None = None  # that the version must have


def signature_beside(path: Path, key: Path | None) -> Iterator[Verdict]:
    """With a key, the file must be signed. Without one, a signature that is there is named as not checked."""
    if key:
        from pipeline.signing import keys, signature

        yield signature.judge_file(path, keys.read_public_key(key))
    elif path.with_name(path.name + BUNDLE_SUFFIX).exists():
        yield Verdict("signature", "not checked", "pass the publisher's public key as --key")
