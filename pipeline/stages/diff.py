"""`diff`: why two locks, binaries or releases differ. Causes come before bytes."""

from collections import Counter
from pathlib import Path

from pipeline.artifacts import release, snapshot
from pipeline.core.context import Context
from pipeline.core.digests import hash_file, hash_tree
from pipeline.core.errors import InputError
from pipeline.core.text import read_text
from pipeline.go import buildinfo, elf
from pipeline.project import layout, lock
from pipeline.project.tree import parse_build_id
from pipeline.stages.moves import Change, Comparison, changed, compare

_MOST_FUNCTIONS = 8


def diff(first: Path, second: Path, context: Context) -> Comparison:
    kinds = [_kind(path) for path in (first, second)]
    if kinds[0] != kinds[1]:
        raise InputError(f"{first} is a {kinds[0]}, and {second} is a {kinds[1]}", hint="name two of one kind")
    if kinds[0] == "binary":
        return Comparison([], binaries(first, second))
    if kinds[0] == "release":
        return _releases(first, second, context)
    old, new = (path / layout.LOCK if path.is_dir() else path for path in (first, second))
    return compare(lock.parse(read_text(old), str(old)), lock.parse(read_text(new), str(new)))


def _kind(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist", hint="name two locks, two binaries or two release folders")
    if path.is_dir():
        if not release.is_release(path) and not (path / layout.LOCK).exists():
            raise InputError(f"{path} is neither a release nor a locked project", hint="name a binary or a lock in it")
        return "release" if release.is_release(path) else "lock"
    if not path.is_file():
        return "lock"  # a pipe, as in <(git show HEAD:lockfiles/schedforge.lock), can be read only once
    with path.open("rb") as file:
        return "binary" if file.read(4) == elf.MAGIC else "lock"


def binaries(first: Path, second: Path) -> list[Change]:
    if (old_hash := hash_file(first)) == (new_hash := hash_file(second)):
        return []
    old, new = _facts(first), _facts(second)
    causes = ["toolchain", "module", "flag", "stamp", "source"]
    changes = [change for cause in causes for change in changed(cause, old[cause], new[cause])]
    if any(change.cause == "module" for change in changes):
        changes = [change for change in changes if change.name != "vendored code"]
    if not any(change.cause in ("toolchain", "module", "flag") for change in changes):
        changes += _resized_functions(first, second)
    changes += changed("section", old["section"], new["section"])
    return changes or [Change("bytes", "outside every section", old_hash[:12], new_hash[:12])]


def describe(changes: list[Change]) -> str:
    """For a rebuild that differs."""
    lines = [f"{change.cause} {change.name}: {change.old or 'none'} -> {change.new or 'none'}" for change in changes]
    if all(change.cause in ("function", "section", "bytes") for change in changes):
        lines.insert(0, "both claim the same inputs: suspect a poisoned build cache, or a binary edited afterwards")
    return "\n".join(lines[:24] + ([f"and {len(lines) - 24} more"] if lines[24:] else []))


def _facts(path: Path) -> dict[str, dict[str, str]]:
    with elf.opened(path) as binary:
        info = buildinfo.parse(binary)
        sections = {name: f"{binary.digest(name)[:8]} ({len(span):,} B)" for name, span in binary.sections.items()}
    stamps = parse_build_id(info.build_id)
    code = {"own code": stamps.pop("source", "unknown"), "vendored code": stamps.pop("vendor", "unknown")}
    return {
        "toolchain": {"go": info.go},
        "module": {path: f"{m.version} => {m.replace}" if m.replace else m.version for path, m in info.modules.items()},
        "flag": info.settings | {"stripped": str(".symtab" not in sections).lower()},
        "stamp": stamps,
        "source": code | {"main package": info.package},
        "section": sections,
    }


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


def _releases(first: Path, second: Path, context: Context) -> Comparison:
    with context.cache.scratch() as scratch:
        old, new = (
            snapshot.read(folder / release.INPUTS, scratch / str(side), whole=False).tree
            for side, folder in enumerate((first, second))
        )
    moves, changes = compare(old.lock, new.lock)

    def short(listing: dict[str, str]) -> dict[str, str]:
        return {name: digest[:12] for name, digest in listing.items() if name not in release.SIGNATURES}

    generated = {change.name for change in changes}
    changes += (c for c in changed("source", short(old.compiled), short(new.compiled)) if c.name not in generated)
    return Comparison(moves, [*changes, *changed("file", short(hash_tree(first)), short(hash_tree(second)))])
