"""The files that assembly includes. `go list` does not name them, and `go mod vendor` does not follow them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping

from pipeline.core.digests import format_listing, sha256
from pipeline.core.files import is_inside

STAMP = "schedforge_includes.h"
"""Go's build cache knows only a package's own headers. This one changes whenever another that it includes does."""

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*"([^"\n]+)"')


def reached(package: str, sources: Iterable[str], read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """What the assembly files `sources` include, at any depth, with its content. `read` gives None for no such file.

    The assembler looks for every name from the package's folder. One that is not there is the toolchain's.
    """
    found: dict[str, bytes] = {}
    pending = [read(name) or b"" for name in sources]
    while pending:
        for included in _INCLUDE.findall(pending.pop()):
            name = posixpath.normpath(posixpath.join(package, included.decode(errors="replace")))
            content = read(name) if is_inside(name) and name not in found else None
            if content is not None:
                found[name] = content
                pending.append(content)
    return found


def stamp(package: str, included: Mapping[str, bytes]) -> dict[str, bytes]:
    """The file to add to a package, or none if Go's cache already knows all that it includes."""
    unseen = {name: sha256(content) for name, content in included.items() if not _is_own_header(package, name)}
    if not unseen:
        return {}
    return {posixpath.join(package, STAMP): f"// {sha256(format_listing(unseen))}\n".encode()}


def _is_own_header(package: str, name: str) -> bool:
    folder, file = posixpath.split(name)
    return folder == package and file.endswith(".h") and not file.startswith((".", "_"))
