"""`resolve`: queries to versions. It needs neither Go nor a project."""

from collections.abc import Sequence

from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.http import in_parallel
from pipeline.go.query import Answer, Resolver
from pipeline.project.recipe import normalise_query


def resolve(arguments: Sequence[str], context: Context) -> list[Answer]:
    questions = [argument.partition("@")[::2] for argument in arguments]
    for module, query in questions:
        if not query:
            raise InputError(f"{module!r} has no query", hint=f"write MODULE@QUERY, as in {module}@latest")
    resolver = Resolver(context)
    return in_parallel(lambda question: resolver.resolve(question[0], normalise_query(question[1])), questions)
