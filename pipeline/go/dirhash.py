"""Go's `h1:` hash: base64 of the SHA-256 of a listing of files. Modes and times play no part."""

import base64
import hashlib
from collections.abc import Mapping

from pipeline.core.digests import format_listing

PATTERN = r"h1:[A-Za-z0-9+/]{43}="


def h1(listing: Mapping[str, str], prefix: str = "") -> str:
    """A module's files are hashed under the prefix `MODULE@VERSION/`; its go.mod alone, under none."""
    lines = format_listing(listing, prefix)
    return "h1:" + base64.b64encode(hashlib.sha256(lines).digest()).decode()


def to_hex(digest: str) -> str:
    return base64.b64decode(digest.removeprefix("h1:")).hex()
