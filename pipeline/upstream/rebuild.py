"""What was built in the place of a published binary, and what that rests on."""

from datetime import datetime

from msgspec import Struct


class Rebuild(Struct, frozen=True):
    program: str
    version: str
    platform: str
    commit: str
    date: datetime
    sha256: str
    module_h1: str  # of k8s.io/kubernetes
    go: str
    toolchain_h1: str
    sandbox: str
    cache_was_empty: bool
