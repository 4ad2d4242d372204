"""`--output`. A binary that we reproduced looks just like the user's download, so the cache remembers which is ours."""

from pathlib import Path

from pipeline.core import files, ownership
from pipeline.core.context import Cache, Context
from pipeline.core.digests import digest_of, hash_file


def require_room(path: Path, cache: Cache) -> None:
    in_the_way = [parent for parent in path.parents if parent.exists() and not parent.is_dir()]
    if ownership.is_no_plain_file(path) or (path.exists() and path.stat().st_size and not _mark(path, cache).exists()):
        in_the_way.append(path)
    ownership.refuse(in_the_way, "name another file with --output")


def write(binary: Path, path: Path, context: Context, *, may_replace: bool) -> None:
    require_room(path, context.cache)
    if path.exists() and not may_replace:
        context.events.warn(f"{path} is left as it was, since this build is not the expected one")
        return
    with files.replacing(path, executable=True) as file:
        file.write(binary.read_bytes())
    _mark(path, context.cache).touch()
    context.events.step(f"wrote what was built to {path}")


def _mark(path: Path, cache: Cache) -> Path:
    return cache.area("reproduced") / digest_of([str(path), hash_file(path)]).removeprefix("sha256:")
