"""Module and package paths: which are valid, how a proxy spells them, and which a GOPRIVATE pattern covers."""

import re
from collections.abc import Container

from pipeline.go import versions

STDLIB = "stdlib"
"""What advisories and SBOMs call the standard library, which is no module."""

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com[1-9]|lpt[1-9]", re.IGNORECASE)
_GOPKG_MAJOR = re.compile(r"\.(v0|v[1-9][0-9]*(?=(?:-unstable)?$))(?:-unstable)?$")
_GLOB_TOKEN = re.compile(r"\[(\^?)((?:\\.|[^\]\\])+)\]|\\(.)|(.)", re.DOTALL)


def _is_element(element: str, alphabet: str) -> bool:
    stem = element.partition(".")[0]
    return (
        re.fullmatch(alphabet, element) is not None
        and not element.endswith(".")
        and not _WINDOWS_DEVICE.fullmatch(stem)
        and not re.search(r"~[0-9]+$", stem)
    )


def is_package_path(path: str) -> bool:
    """Such a path holds no quote, space or leading dash, so it is safe in Go source and as an argument."""
    return not path.startswith("-") and all(_is_element(part, r"[A-Za-z0-9._~+-]+") for part in path.split("/"))


def is_module_path(path: str) -> bool:
    host = path.partition("/")[0]
    return (
        is_package_path(path)
        and re.fullmatch(r"[a-z0-9-]+\.[a-z0-9.-]+", host) is not None
        and "+" not in path
        and "/." not in path
        and path_major(path) is not None
    )


def path_major(path: str) -> str | None:
    """The major version that a path ends in, such as `v2`; "" for none, and None for a malformed one."""
    if path.startswith("gopkg.in/"):
        match = _GOPKG_MAJOR.search(path)
        return match[1] if match else None
    match = re.search(r"/(v[0-9.]+)$", path)
    if not match:
        return ""
    return match[1] if re.fullmatch(r"v([2-9]|[1-9][0-9]+)", match[1]) else None


def suits_path(path: str, version: str) -> bool:
    """Whether a module of this path can have this version."""
    parsed, major = versions.parse(version), path_major(path)
    if parsed is None or major is None:
        return False
    if not major:
        return parsed.major < 2 or parsed.build == "+incompatible"
    return major == f"v{parsed.major}" or (major == "v1" and version.startswith("v0.0.0-"))


def escape_path(path: str) -> str | None:
    return _escape(path) if is_module_path(path) else None


def escape_version(query: str) -> str | None:
    """None for a query that the proxy protocol cannot carry, such as a branch with a slash."""
    return _escape(query) if _is_element(query, r"[A-Za-z0-9#$%&()+,.=@\[\]^_{}~ -]+") else None


def _escape(text: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", text)


def is_within(package: str, module: str) -> bool:
    return package == module or package.startswith(f"{module}/")


def is_standard(package: str) -> bool:
    return "." not in package.partition("/")[0]


def owner(package: str, modules: Container[str]) -> str | None:
    """The longest of these module paths that the package lies within."""
    while package and package not in modules:
        package = package.rpartition("/")[0]
    return package or None


def matches_prefix(patterns: str, path: str) -> bool:
    """Whether one of a comma list of globs matches the path's leading elements, as GOPRIVATE does."""
    for pattern in filter(None, (entry.removesuffix("/") for entry in patterns.split(","))):
        prefix = "/".join(path.split("/")[: pattern.count("/") + 1])
        if matches_glob(pattern, prefix):
            return True
    return False


def matches_glob(pattern: str, name: str) -> bool:
    """Go's path.Match, which unlike fnmatch negates with `^` and stops `*` at a slash. A bad glob matches nothing."""
    expression = ""
    for negated, members, escaped, plain in _GLOB_TOKEN.findall(re.sub(r"\*+", "*", pattern)):
        if plain in ("[", "\\"):
            return False
        if members:
            inside = re.sub(r"\\(.)|([^-])", lambda member: re.escape(member[1] or member[2]), members)
            expression += f"[{negated}{inside}]"
        else:
            expression += {"*": "[^/]*", "?": "[^/]"}.get(plain) or re.escape(escaped or plain)
    try:
        return re.fullmatch(expression, name) is not None
    except re.error:
        return False
