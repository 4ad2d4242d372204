"""Which files a package's //go:embed patterns can take in. Where in doubt a file is taken, and Go leaves it out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from pipeline.core import files
from pipeline.go import gofile, modpath


def covers(patterns: Collection[str], name: str) -> bool:
    """`name` is a file's path below the package's folder."""
    steps = name.split("/")
    for pattern in patterns:
        globs = pattern.removeprefix("all:").split("/")
        is_matched = len(globs) <= len(steps) and all(map(modpath.matches_glob, globs, steps))
        if is_matched and _is_taken_from_folder(pattern, steps[len(globs) :]):
            return True
    return False


def files_in(package: Path, patterns: Collection[str]) -> Iterator[str]:
    """By their paths below `package`. Go embeds no link, and nothing that lies behind one."""
    for pattern in patterns:
        for match in _matches(package, pattern.removeprefix("all:").split("/")):
            name = match.relative_to(package).as_posix()
            if match.is_file():
                yield name
            for inner, _ in files.walk(match, skip=_vendored_modules(match)):
                path = match / inner
                if _is_taken_from_folder(pattern, inner.split("/")) and path.is_file() and not path.is_symlink():
                    yield f"{name}/{inner}"


def _is_taken_from_folder(pattern: str, steps: list[str]) -> bool:
    return pattern.startswith("all:") or not any(map(gofile.is_hidden, steps))


def _matches(package: Path, globs: list[str]) -> list[Path]:
    found = [package]
    for glob in globs:
        entries = [entry for folder in found if folder.is_dir() for entry in sorted(folder.iterdir())]
        found = [entry for entry in entries if modpath.matches_glob(glob, entry.name) and not entry.is_symlink()]
    return found


def _vendored_modules(folder: Path) -> list[str]:
    """Go embeds no other module. An embedded build/ holds ours, which would otherwise be copied into itself."""
    return [listing.parent.name for listing in folder.glob("*/go.mod") if (listing.parent / "vendor").is_dir()]
