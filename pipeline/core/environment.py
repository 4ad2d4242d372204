"""Environment variables. An empty one is most often `VARIABLE=$UNSET`, so it never stands for the default."""

from collections.abc import Mapping

from pipeline.core.errors import InputError

OURS = ("SCHEDFORGE_CACHE_DIR", "SCHEDFORGE_HTTP_TIMEOUT", "SCHEDFORGE_DOCKER_MEMORY")


def setting(environ: Mapping[str, str], name: str) -> str | None:
    """None if the variable is not set."""
    value = environ.get(name)
    if value is not None and not value.strip():
        raise InputError(f"the variable {name} is set, but empty", hint="give it a value, or unset it")
    return value
