"""Choosing a sandbox."""

from collections.abc import Iterator, Sequence

from pipeline.core.context import Context
from pipeline.sandbox.protocol import Sandbox, UnavailableError

NAMES = ("bwrap", "docker", "host")
"""Strongest first. bwrap and Docker confine a job alike, but with bwrap there is no daemon to trust."""


def open_sandbox(name: str, context: Context) -> Sandbox:
    """Backends are imported here because the Docker SDK alone takes 130 ms."""
    if name == "docker":
        from pipeline.sandbox.docker import Docker

        return Docker(context)
    from pipeline.sandbox.bwrap import Bwrap
    from pipeline.sandbox.host import Host

    return Bwrap(context) if name == "bwrap" else Host(context)


def working(name: str, context: Context, order: Sequence[str] = NAMES) -> Iterator[Sandbox]:
    """The sandbox asked for, or its error; for `auto`, each that works here."""
    candidates = order if name == "auto" else [name]
    for candidate in candidates:
        try:
            yield open_sandbox(candidate, context)
        except UnavailableError:
            if name != "auto":
                raise
