from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help="note the digests in lockfiles/SHA256SUMS")
    mode.add_argument("--bundle", type=Path, metavar="FILE", help="build from a bundle, with no project, network or Go")
    mode.add_argument(
        "--merge", type=Path, nargs="+", action="extend", metavar="DIR", help="join other jobs' dist folders into dist/"
    )
    parser.add_argument("--output", type=Path, metavar="DIR", help="where the binaries go, in place of dist/")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    built = api.build(
        platforms=arguments.platform,
        sandbox=arguments.sandbox,
        suffix=arguments.suffix,
        record=arguments.record,
        bundle=arguments.bundle,
        merge=arguments.merge or (),
        output=arguments.output,
        **keywords(context),
    )
    folder = render.short(built.folder)
    if not built.compiled and not arguments.merge:
        context.events.step(f"{folder}/ is up to date")
    if arguments.format == "text":
        for name, binary in built.binaries.items():
            render.line(f"{binary.sha256}  {folder}/{name}")
    extra = {"inputs": built.inputs, "binaries": dict(built.binaries), "compiled": dict(built.compiled)}
    return render.verdicts(built.verdicts, arguments.format, **extra)
