"""Giving the linker values for variables, and learning which of them it had no variable for."""

import re
from collections.abc import Collection, Mapping

SHOW_SYMBOLS = "-dumpdep"
"""Prints `FROM -> TO` for each symbol that is linked. It does not change the output."""

_ENCODED = "-hex="
_EDGE = re.compile(r"(?!\S+\.(?:go|s):\d).* -> (?P<symbol>\S.*)")


def arguments(variables: Mapping[str, str]) -> list[str]:
    """Words for -ldflags."""
    return [_quoted(f"-X={name}={value}") for name, value in sorted(variables.items())]


def need_decoding(words: Collection[str]) -> bool:
    """Whether the linker must be run through helpers/unhex.go."""
    return any(word.startswith(_ENCODED) for word in words)


def _quoted(word: str) -> str:
    """`go` splits -ldflags at spaces, and has quotes but no escapes. So it cannot take a space and both quotes."""
    if not re.search(r"\s", word):
        return word
    for quote in "'\"":
        if quote not in word:
            return f"{quote}{word}{quote}"
    return _ENCODED + word.encode().hex()


def is_symbol_line(line: str) -> bool:
    return bool(_EDGE.fullmatch(line))


def not_linked(variables: Collection[str], printed: str) -> list[str]:
    """Those that are not among the symbols which SHOW_SYMBOLS printed."""
    return [name for name in variables if not re.search(rf"(?m) -> {re.escape(_symbol(name))}( <\w+>)*$", printed)]


def _symbol(variable: str) -> str:
    """A dot in the last element of a package's path is escaped."""
    package, _, name = variable.rpartition(".")
    folder, slash, last = package.rpartition("/")
    return f"{folder}{slash}{last.replace('.', '%2e')}.{name}"
