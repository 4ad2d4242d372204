from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import verify


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, metavar="PATH", help="default: dist/")
    parser.add_argument(
        "--key", type=Path, metavar="FILE", help="the publisher's public key, got from them and not from the release"
    )
    parser.add_argument("--rebuild", action="store_true", help="build again from nothing, and compare")
    options.add_sandbox(parser)
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    root = Path.cwd()
    request = verify.Request(arguments.key, arguments.rebuild, arguments.sandbox)
    return render.verdicts(verify.verify(root / (arguments.path or "dist"), root, request, context), arguments.format)
