from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.artifacts import release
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
    path = root / (arguments.path or ("." if release.is_release(root) and not (root / "dist").exists() else "dist"))
    status = render.verdicts(verify.verify(path, root, request, context), arguments.format)
    if status:
        context.events.step(f"{path.name} FAILED verification")
    return status
