"""We replace only what we made. These are the parts of that rule which every output shares."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.text import listed

_LITTER = (".DS_Store", "Thumbs.db")


def refuse(strangers: Iterable[Path], elsewhere: str) -> None:
    """Stops if any path is in the way. `elsewhere` says how to choose another place, after "move it away, or"."""
    names = [_describe(path) for path in sorted(set(strangers))]
    if len(names) == 1:
        reason = f"{names[0]} is in the way, and was not made by schedforge"
        raise InputError(reason, hint=f"move it away, or {elsewhere}")
    if names:
        reason = f"{listed(names)} are in the way, and were not made by schedforge"
        raise InputError(reason, hint=f"move them away, or {elsewhere}")


def _describe(path: Path) -> str:
    return f"the link {path}" if path.is_symlink() else str(path)


def blocking_folder(root: Path, name: str) -> Iterator[Path]:
    """The first link or file on the way from `root` to the folder `name`, if there is one."""
    path = root
    for part in Path(name).parts:
        path /= part
        if path.is_symlink() or (path.exists() and not path.is_dir()):
            yield path
            return


def blocking_file(root: Path, name: str) -> Iterator[Path]:
    """What keeps `name` from being a plain file below `root`, if anything does."""
    above = list(blocking_folder(root, str(Path(name).parent)))
    if above:
        yield from above
    elif is_no_plain_file(root / name):
        yield root / name


def is_no_plain_file(path: Path) -> bool:
    """Whether something is there that is a link, a folder, a pipe or a device."""
    return path.is_symlink() or (path.exists() and not path.is_file())


def is_litter(name: str) -> bool:
    """Whether Finder or Explorer leaves files of this name in any folder that it shows."""
    base = name.rpartition("/")[2]
    return base in _LITTER or base.startswith("._")
