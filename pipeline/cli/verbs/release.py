from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    parser.add_argument("--key", help="sign with this: a file, env://VARIABLE or a KMS URI; see also COSIGN_PASSWORD")
    parser.add_argument("--scan", action="store_true", help="refuse a called vulnerability that is not accepted")
    parser.add_argument("--db", help="the vulnerability database; implies --scan")
    parser.add_argument("--output", type=Path, metavar="DIR", help="where the release goes, in place of release/")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    released = api.release(
        platforms=arguments.platform,
        sandbox=arguments.sandbox,
        suffix=arguments.suffix,
        key=arguments.key,
        scan=arguments.scan,
        db=arguments.db,
        output=arguments.output,
        **keywords(context),
    )
    status = render.verdicts(released.verdicts, arguments.format, files=dict(released.files), signed=released.signed)
    folder = render.short(released.folder)
    if not released.ok:
        context.events.step("nothing was released")
    elif released.signed:
        context.events.step(f"wrote {folder}/, with {len(released.files)} files under a signed SHA256SUMS")
    else:
        context.events.warn(f"wrote {folder}/, which is UNSIGNED; pass --key to sign it")
    return status
