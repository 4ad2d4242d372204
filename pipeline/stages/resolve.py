"""`resolve`: queries to versions. It needs neither Go nor a project."""

from collections.abc import Sequence

from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.http import in_parallel
from pipeline.go.query import Answer, Resolver
from pipeline.project.recipe import normalise_query


def resolve(arguments: Sequence[str], context: Context) -> list[Answer]:
    questions = [_parse(argument) for argument in arguments]
    resolver = Resolver(context)
    return in_parallel(lambda question: resolver.resolve(*question), questions)


def _parse(argument: str) -> tuple[str, str]:
    module, _, query = argument.partition("@")
    if not query:
        raise InputError(f"{module!r} has no query", hint=f"write MODULE@QUERY, as in {module}@latest")
    return module, normalise_query(query)
