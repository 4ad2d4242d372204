"""`--output`. A binary that we reproduced looks just like the user's download, so the cache remembers which is ours."""

from pathlib import Path

from pipeline.core import files, ownership
from pipeline.core.context import Cache
from pipeline.core.digests import digest_of, hash_file


def require_room(path: Path, cache: Cache) -> None:
    in_the_way = [parent for parent in path.parents if parent.exists() and not parent.is_dir()]
    if ownership.is_no_plain_file(path) or (path.exists() and path.stat().st_size and not _mark(path, cache).exists()):
        in_the_way.append(path)
    ownership.refuse(in_the_way, "name another file with --output")


def write(binary: Path, path: Path, cache: Cache) -> None:
    require_room(path, cache)
    with files.replacing(path, executable=True) as file:
        file.write(binary.read_bytes())
    _mark(path, cache).touch()


def _mark(path: Path, cache: Cache) -> Path:
    return cache.area("reproduced") / digest_of([str(path), hash_file(path)]).removeprefix("sha256:")
