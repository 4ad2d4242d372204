from argparse import ArgumentParser, Namespace

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import build, check, vendor


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    parser.add_argument(
        "--cluster", action="store_true", help="also bind pods on a real API server, started for the purpose"
    )
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    if arguments.cluster:
        from pipeline.kubernetes import controlplane

        controlplane.programs(context.environ)  # so that a missing one costs no build
    choices = build.Options(arguments.sandbox)
    with options.locked_project(context) as locked:
        project = locked.project
        tree = vendor.prepare(locked, context).with_suffix(arguments.suffix)
        platforms = arguments.platform or build.platforms_at_hand(tree, project.dist)
        built = build.build(tree, project.dist, platforms, context, choices)
        return render.verdicts(
            check.check(project, tree, built, context, choices, cluster=arguments.cluster), arguments.format
        )
