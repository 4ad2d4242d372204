from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.artifacts import dist
from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.core.report import Verdict
from pipeline.project import layout
from pipeline.stages import build, vendor


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help=f"note the digests in {layout.RECORDED_SUMS}")
    mode.add_argument("--bundle", type=Path, metavar="FILE", help="build from a bundle, with no project, network or Go")
    mode.add_argument("--merge", type=Path, nargs="+", metavar="DIR", help="join other jobs' dist folders into dist/")
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    platforms = arguments.platform or [build.native_platform()]
    choices, folder = build.Options(arguments.sandbox), Path.cwd() / "dist"
    verdicts: list[Verdict] = []
    if arguments.merge:
        with layout.exclusive(Path.cwd(), context):
            merged = dist.merge(arguments.merge, folder)
        built = build.Built(folder, merged, sorted(merged.binaries), {})
    elif arguments.bundle:
        from pipeline.stages import bundle

        with layout.exclusive(Path.cwd(), context):
            built, verdicts = bundle.build_from(arguments.bundle, folder, platforms, arguments.suffix, context, choices)
    else:
        with options.locked_project(context) as locked:
            tree = vendor.prepare(locked, context).with_suffix(arguments.suffix)
            built = build.build(tree, locked.project.dist, platforms, context, choices)
            if arguments.record:
                build.record(built, locked.project.root)
    if not built.compiled and not arguments.merge:
        context.events.step("dist/ is up to date")
    binaries = {name: built.dist.binaries[name] for name in built.names}
    for name, binary in binaries.items() if arguments.format == "text" else ():
        render.line(f"{binary.sha256}  dist/{name}")
    return render.verdicts(
        verdicts, arguments.format, inputs=built.dist.inputs, binaries=binaries, compiled=built.compiled
    )
