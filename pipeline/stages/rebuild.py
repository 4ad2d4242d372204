"""`verify --rebuild`: the one check that does not take the first build's word for anything."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.core.context import Context
from pipeline.core.report import Verdict
from pipeline.core.text import counted
from pipeline.project.tree import Tree
from pipeline.sandbox import choice
from pipeline.stages import build, diff


def rebuild(
    tree: Tree, originals: Mapping[str, Path], sandbox: str, used: Collection[str], context: Context
) -> Iterator[Verdict]:
    """Builds each binary again with an empty build cache, if it can in a sandbox other than those `used`.

    `tree` must be in a fresh folder. `originals` are by their names in dist/.
    """
    order = sorted(choice.NAMES, key=lambda name: name in used)
    options = build.Options(sandbox, order, reread=True, keeps_cache=False)
    for platform in dict.fromkeys(dist.split_name(name)[0] for name in originals):
        with context.cache.scratch() as folder:
            built = build.build(tree, folder, [platform], context, options)
            for name in (name for name in built.names if name in originals):
                how = f"in {built.dist.binaries[name].sandbox}, compiling {counted(built.compiled[name], 'package')}"
                if changes := diff.binaries(originals[name], folder / name):
                    yield Verdict("rebuild", "failed", f"{name} differs from its rebuild {how}", diff.describe(changes))
                else:
                    yield Verdict("rebuild", "ok", f"{name} is the same when rebuilt {how}")
