from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check", action="store_true", help="name each changed, added or missing file, and write nothing"
    )
    mode.add_argument(
        "--bundle", type=Path, metavar="FILE", help="write all that a build needs, Go included, to one file"
    )
    parser.add_argument("--toolchain", metavar="HOST", help="the host that the bundle is for; default: this one")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.vendor(
        check=arguments.check, bundle=arguments.bundle, toolchain=arguments.toolchain, **keywords(context)
    )
    module = render.short(result.folder)
    if not result.ok:
        context.events.step("hint: `schedforge vendor` restores it")
    elif arguments.check:
        context.events.step(f"{module} is what the lock says")
    elif arguments.bundle:
        context.events.step(f"wrote {arguments.bundle}")
    else:
        context.events.step(f"{module} has {api.counted(result.file_count, 'file')}, as locked")
    return render.findings(result.findings, arguments.format)
