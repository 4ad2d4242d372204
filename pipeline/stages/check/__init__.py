"""`check`: running what was built."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from pipeline.artifacts import dist
from pipeline.building import compiling, inspection
from pipeline.building.compiling import Built, Options
from pipeline.core.context import Context
from pipeline.core.report import Verdict
from pipeline.core.text import decode, read_bytes
from pipeline.kubernetes import config
from pipeline.project.freshness import Locked
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.stages.check import running

if TYPE_CHECKING:
    from pipeline.stages.check.plane import Request


def build_and_check(
    locked: Locked,
    platforms: Sequence[str],
    suffix: str | None,
    context: Context,
    options: Options,
    cluster: "Request | None",
) -> Iterator[Verdict]:
    """With no `platforms`, checks this machine's and all that are already built."""
    project = locked.project
    if cluster:
        from pipeline.stages.check import plane
        from pipeline.stages.check.cluster import check_on_cluster

        installed = plane.installed(locked.lock, cluster.origin, context)
    tree, built = compiling.build_project(locked, project.dist, platforms, suffix, context, options)
    yield from check(project, tree, built, context, options)
    if cluster:
        # After the scheduler, whose compiled packages they share.
        programs = installed or plane.built(locked.lock, cluster.planner, context, options)
        yield from check_on_cluster(project, tree.lock, built, read_configs(project), context, programs)


def check(
    project: Project, tree: Tree, built: Built, context: Context, options: Options, *, cluster: bool = False
) -> Iterator[Verdict]:
    """With `cluster`, on the installed control plane too."""
    configs = read_configs(project)
    for name in built.names:
        as_locked = inspection.against_lock(built.folder / name, name, tree)
        yield as_locked
        if not as_locked.failed:
            yield from _run(name, tree, built, configs, options.sandbox, context)
    yield from _plugins_never_enabled(project, configs)
    if project.recipe.tests:
        for tags in dict.fromkeys(program.tags for program in tree.lock.program.values()):
            yield _go_tests(project.recipe.tests, tags, tree, context, options)
    if cluster:
        from pipeline.stages.check.cluster import check_on_cluster

        yield from check_on_cluster(project, tree.lock, built, configs, context)


def read_configs(project: Project) -> dict[str, str]:
    return {name: decode(read_bytes(project.file(name)), name) for name in project.recipe.configs}


def _run(
    name: str, tree: Tree, built: Built, configs: Mapping[str, str], sandbox: str, context: Context
) -> Iterator[Verdict]:
    platform, program = dist.split_name(name)
    runner = running.find_runner(built.folder / name, platform, sandbox, context)
    if not runner:
        yield Verdict("run", "not checked", f"{name} was not run: that needs qemu-user, or Docker on {platform}")
    elif tree.lock.program[program].kind == "scheduler":
        yield running.prints_version(runner, name, tree.lock.code_version_of(program), context)
        for label, text in {"the default configuration": config.DEFAULT, **configs}.items():
            yield running.loads_config(runner, name, label, text, context)
    else:
        yield running.answers_help(runner, name, context)


def _plugins_never_enabled(project: Project, configs: Mapping[str, str]) -> Iterator[Verdict]:
    if not configs:
        return
    enabled = {plugin for name, text in configs.items() for plugin in config.enabled_plugins(text, name)}
    for plugin in project.recipe.plugin:
        if plugin.name not in enabled:
            yield Verdict("config", "not checked", f"no file in `configs` enables the plugin {plugin.name}")


def _go_tests(patterns: Sequence[str], tags: Sequence[str], tree: Tree, context: Context, options: Options) -> Verdict:
    compiler = compiling.open_compiler(tree, context, options)
    outcome = compiler._replace(flags=compiler.flags.with_tags(tags)).test(patterns)
    command = " ".join(["go test", *([f"-tags={','.join(tags)}"] if tags else []), *patterns])
    if outcome.status:
        return Verdict("tests", "failed", command, (outcome.stdout + outcome.stderr).strip())
    ran_a_test = re.search(r"(?m)^ok\s(?!.*no tests to run)", outcome.stdout)
    if not ran_a_test:
        return Verdict("tests", "not checked", f"{command} found no test")
    return Verdict("tests", "ok", command)
