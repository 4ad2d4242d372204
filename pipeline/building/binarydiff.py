"""Why two binaries differ. Causes come before bytes."""

import contextlib
from collections import Counter
from pathlib import Path

from pipeline.core.digests import hash_file
from pipeline.core.errors import InputError
from pipeline.go import buildinfo, elf
from pipeline.go.buildinfo import LinkedModule
from pipeline.project.changes import Change, changed
from pipeline.project.tree import parse_build_id

_MOST_FUNCTIONS = 8
_MOST_LINES = 24


def compare(first: Path, second: Path) -> list[Change]:
    """Empty if they are the same bytes."""
    old_hash, new_hash = hash_file(first), hash_file(second)
    if old_hash == new_hash:
        return []
    old, new = _facts(first), _facts(second)
    changes: list[Change] = []
    for cause in ("toolchain", "module", "flag", "stamp", "source"):
        changes += changed(cause, old[cause], new[cause])
    causes = {change.cause for change in changes}
    if "module" in causes:
        # Another version of a module is other vendored code, which need not be said twice.
        changes = [change for change in changes if change.name != "vendored code"]
    if causes.isdisjoint({"toolchain", "module", "flag"}):
        # A function table that was damaged shows as a section.
        with contextlib.suppress(InputError):
            changes += _resized_functions(first, second)
    changes += changed("section", old["section"], new["section"])
    return changes or [Change("bytes", "outside every section", old_hash[:12], new_hash[:12])]


def describe(changes: list[Change]) -> str:
    """For a rebuild that differs."""
    lines = as_lines(changes)
    if all(change.cause in ("function", "section", "bytes") for change in changes):
        lines.insert(0, "both claim the same inputs: suspect a poisoned build cache, or a binary edited afterwards")
    return "\n".join(lines)


def as_lines(changes: list[Change]) -> list[str]:
    lines = [f"{change.cause} {change.name}: {change.old or 'none'} -> {change.new or 'none'}" for change in changes]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    return lines


def _facts(path: Path) -> dict[str, dict[str, str]]:
    """What a binary says of itself, by the cause that a difference would have."""
    with elf.opened(path) as binary:
        info = buildinfo.parse(binary)
        sections = {name: f"{binary.digest(name)[:8]} ({len(span):,} B)" for name, span in binary.sections.items()}
    stamps = parse_build_id(info.build_id)
    source = {
        "own code": stamps.pop("source", "unknown"),
        "vendored code": stamps.pop("vendor", "unknown"),
        "main package": info.package,
    }
    return {
        "toolchain": {"go": info.go},
        "module": {name: _version_of(module) for name, module in info.modules.items()},
        "flag": info.settings | {"stripped": str(info.is_stripped).lower()},
        "stamp": stamps,
        "source": source,
        "section": sections,
    }


def _version_of(module: LinkedModule) -> str:
    return f"{module.version} => {module.replace}" if module.replace else module.version


def _resized_functions(first: Path, second: Path) -> list[Change]:
    """Where in the code to look."""
    growth: Counter[bytes] = Counter()
    for path, sign in ((first, -1), (second, 1)):
        with elf.opened(path) as binary:
            for name, size in buildinfo.function_sizes(binary):
                growth[name] += sign * size
                if not growth[name]:
                    del growth[name]
    names = sorted(growth)[:_MOST_FUNCTIONS]
    return [Change("function", name.decode(errors="replace"), None, f"{growth[name]:+} B of code") for name in names]
