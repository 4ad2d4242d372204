from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--go", default=api.DEFAULT_GO, metavar="VERSION", help="default: %(default)s")
    parser.add_argument("--kubernetes", metavar="VERSION", help=f"default: the module's, or {api.DEFAULT_KUBERNETES}")
    parser.add_argument("--plugin", metavar="NAME", help="write a working plugin, its test, a profile and manifests")
    parser.add_argument("--module", metavar="PATH", help="the path of the plugin's new Go module")
    parser.add_argument("--program", metavar="PACKAGE", help="which command of an existing module is the scheduler")
    parser.add_argument("--workflow", action="store_true", help="add a release workflow for GitHub Actions")


def run(arguments: Namespace, context: Invocation) -> int:
    started = api.init(
        arguments.folder,
        go=arguments.go,
        kubernetes=arguments.kubernetes,
        plugin=arguments.plugin,
        module=arguments.module,
        program=arguments.program,
        workflow=arguments.workflow,
        **keywords(context),
    )
    for path in started.written:
        render.line(str(path))
    for advice in started.advice:
        context.events.step(f"hint: {advice}")
    return 0
