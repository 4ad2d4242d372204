from argparse import ArgumentParser, Namespace

from pipeline.artifacts import vulndb
from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import release


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    parser.add_argument("--key", help="sign with this: a file, env://VARIABLE or a KMS URI; see also COSIGN_PASSWORD")
    parser.add_argument("--scan", action="store_true", help="refuse a called vulnerability that is not accepted")
    parser.add_argument("--db", help="the vulnerability database; implies --scan")
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    database = vulndb.locate(arguments.db, context.environ) if arguments.scan or arguments.db else None
    request = release.Request(arguments.platform, arguments.suffix, arguments.sandbox, arguments.key, database)
    with options.locked_project(context) as locked:
        released = release.release(locked, request, context)
    status = render.verdicts(released.verdicts, arguments.format, files=released.hashes, signed=released.signed)
    if status:
        context.events.step("nothing was released")
    elif released.signed:
        context.events.step(f"wrote release/, with {len(released.hashes)} files under a signed SHA256SUMS")
    else:
        context.events.warn("wrote release/, which is UNSIGNED; pass --key to sign it")
    return status
