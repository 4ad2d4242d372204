from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="FILE|PROGRAM@VERSION", help="a binary, or such as kube-scheduler@v1.37.1")
    parser.add_argument("--sha256", metavar="DIGEST", help="the published digest, to compare with")
    parser.add_argument("--commit", help="the release's commit, where the module proxy does not give it")
    parser.add_argument("--date", help="of the build; by default, with --sha256, the hour after the commit is tried")
    parser.add_argument("--platform", choices=api.PLATFORMS, metavar="OS/ARCH", help="by default this machine's")
    parser.add_argument("--empty-cache", action="store_true", help="compile every package, for proof")
    parser.add_argument("--output", type=Path, metavar="FILE", help="keep what was built")
    options.add_sandbox(parser)
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.reproduce(
        arguments.subject,
        sha256=arguments.sha256,
        commit=arguments.commit,
        date=arguments.date,
        platform=arguments.platform,
        empty_cache=arguments.empty_cache,
        output=arguments.output,
        sandbox=arguments.sandbox,
        **keywords(context, prints_verdicts=arguments.format == "text"),
    )
    return render.conclusion(result.verdicts, arguments.format, rebuild=result.rebuild, changes=result.other_changes)
