"""`verify --rebuild`: the one check that does not take the first build's word for anything."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.building import binarydiff, compiling
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Verdict
from pipeline.core.text import counted
from pipeline.project.tree import Tree
from pipeline.sandbox import choice


def rebuild(
    tree: Tree, originals: Mapping[str, Path], sandbox: str, used: Collection[str], context: Context
) -> Iterator[Verdict]:
    """Builds each binary again with an empty build cache, if it can in a sandbox other than those `used`.

    `tree` must be in a fresh folder. `originals` are by their names in dist/.
    """
    order = sorted(choice.NAMES, key=lambda name: name in used)
    options = compiling.Options(sandbox, order, reread=True, keeps_cache=False)
    for platform in dist.platforms_of(originals):
        with context.cache.scratch() as folder:
            built = compiling.build(tree, folder, [platform], context, options)
            for name in built.names:
                if name in originals:
                    yield _compare(name, originals[name], built)


def _compare(name: str, original: Path, built: compiling.Built) -> Verdict:
    how = f"in {built.dist.binaries[name].sandbox}, compiling {counted(built.compiled[name], 'package')}"
    try:
        changes = binarydiff.compare(original, built.folder / name)
    except InputError as error:
        return Verdict("rebuild", "failed", f"{name} differs from its rebuild {how}", error.reason)
    if changes:
        return Verdict("rebuild", "failed", f"{name} differs from its rebuild {how}", binarydiff.describe(changes))
    return Verdict("rebuild", "ok", f"{name} is the same when rebuilt {how}")
