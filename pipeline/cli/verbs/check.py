from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    parser.add_argument(
        "--cluster", action="store_true", help="also bind pods on a real API server, started for the purpose"
    )
    parser.add_argument(
        "--control-plane",
        choices=api.CONTROL_PLANES,
        help="its etcd and kube-apiserver; by default those installed, if they suit, or else built once and kept",
    )
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    report = api.check(
        platforms=arguments.platform,
        sandbox=arguments.sandbox,
        suffix=arguments.suffix,
        cluster=arguments.cluster,
        control_plane=arguments.control_plane,
        **keywords(context, prints_verdicts=arguments.format == "text"),
    )
    return render.conclusion(report.verdicts, arguments.format)
