from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.text import counted
from pipeline.stages import vendor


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


def run(arguments: Namespace, context: Context) -> int:
    with options.locked_project(context) as locked:
        if arguments.check:
            found = vendor.check(locked, context)
            context.events.step(
                "hint: `schedforge vendor` restores it" if found else "build/module is what the lock says"
            )
            return render.findings(found, arguments.format)
        if arguments.bundle:
            from pipeline.stages import bundle

            bundle.write(locked, arguments.bundle, arguments.toolchain or machine.host(), context)
            context.events.step(f"wrote {arguments.bundle}")
        else:
            tree = vendor.prepare(locked, context, repair=True)
            context.events.step(f"build/module has {counted(len(tree.listing), 'file')}, as locked")
    return render.findings([], arguments.format)
