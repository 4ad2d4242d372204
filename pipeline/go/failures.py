"""Reading what `go` printed, to tell whose fault a failure is."""

import re

from pipeline.core.errors import InputError, MachineError, PipelineError, VerificationError
from pipeline.core.text import redact

# What an overloaded proxy or a bad connection looks like. The next try may well succeed.
_PASSING = (
    r": (?:408|425|429|5\d\d) |dial tcp|connection re|broken pipe|i/o timeout|[Tt]imeout (?:exceeded|awaiting)"
    r'|handshake timeout|unexpected EOF|": EOF|server closed|stream error|GOAWAY|malformed HTTP'
    r"|not a valid zip file|invalid response from proxy"
)
# With -x, each request to a proxy ends in such a line. `resource` is the same whichever proxy was asked.
_REQUEST = re.compile(r"(?m)^# get \S*?(?P<resource>/[^/\s]+/@(?:v/\S+|latest))(?P<outcome>: .*)$")

# The first pattern that matches Go's message decides.
_FAILURES: tuple[tuple[str, type[PipelineError], str, str], ...] = (
    (
        r"(?P<what>[^\s:]+): (?:verifying \S+ )?checksum mismatch",
        VerificationError,
        "{what} is not what go.sum or the checksum database recorded",
        "a moved tag, a bad proxy or an edited go.sum does this; find out which before you go on",
    ),
    (
        r"(?P<what>\S+ requires go >= \S+)",
        InputError,
        "{what}, which is newer than the pinned Go",
        "raise `go` in the recipe, or take an older version of that module",
    ),
    (r"no space left on device", MachineError, "the disk is full", "free some space and run it again"),
    (
        r"permission denied|read-only file system",
        MachineError,
        "go cannot write where it must",
        "check that GOMODCACHE and the project are writable",
    ),
    (
        rf"{_PASSING}|tls:|x509:|proxyconnect|: (?:401|403) ",
        MachineError,
        "go could not get what it needs from the module proxy or the network",
        "try again, or test the settings with `schedforge doctor`; a 403 can also mean that a version is not served",
    ),
    (
        r"(?P<what>[^\s:]+@[^\s:]+): parsing go\.mod: missing module line",
        MachineError,
        "the module proxy sent something other than a go.mod for {what}",
        "look for a login page with `schedforge doctor`; Go keeps that answer until `go clean -modcache`",
    ),
    (
        r"(?:does not contain|cannot find module providing|no required module provides) package (?P<what>[^\s:;]+)",
        InputError,
        "no module provides the package {what}",
        "check its spelling, and the proxy with `schedforge doctor`; in another Kubernetes minor it may have moved",
    ),
    (
        r"(?P<what>[^\s:]+@[^\s:]+): (?:invalid version|reading \S+ (?:404|410|no such)|.*unknown revision)",
        InputError,
        "{what} does not exist, or the module proxy does not serve it",
        "check the version; `schedforge resolve MODULE@latest` shows the newest",
    ),
    (
        r"disabled by GOPROXY=off|GOPROXY list",
        MachineError,
        "go has no module proxy to ask",
        "set GOPROXY, and do not pass --offline",
    ),
)


def explain(arguments: tuple[str, ...], output: str) -> PipelineError:
    """For a command that failed."""
    messages = [line for line in output.splitlines() if not line.startswith(("go: downloading", "# get "))]
    detail = redact("\n".join(messages))
    error = _diagnose(arguments, detail)
    unanswered = unanswered_requests(output)
    # A package that seems not to exist may only have been out of reach.
    return proxy_failure(unanswered) if unanswered and isinstance(error, InputError) else error


def _diagnose(arguments: tuple[str, ...], detail: str) -> PipelineError:
    for pattern, kind, reason, hint in _FAILURES:
        if match := re.search(pattern, detail):
            return kind(reason.format_map(match.groupdict()), hint=hint, detail=detail)
    return InputError(f"`go {' '.join(arguments[:2])}` failed", hint="Go's own message says why", detail=detail)


def unanswered_requests(log: str) -> list[str]:
    """The requests in a `go -x` log that failed in passing, and that no other proxy answered."""
    failed = {}
    for request in _REQUEST.finditer(log):
        if re.search(_PASSING, request["outcome"]):
            failed[request["resource"]] = request[0].removeprefix("# get ")
        else:
            failed.pop(request["resource"], None)
    return list(failed.values())


def fetched_go_mods(log: str) -> list[str]:
    """The URLs of those that a proxy began to send. The log does not show whether one arrived whole."""
    return re.findall(r"(?m)^# get (\S+/@v/\S+\.mod): 200 ", log)


def downloads(log: str) -> set[str]:
    """Each MODULE@VERSION whose zip was not in the module cache."""
    return {f"{path}@{version}" for path, version in re.findall(r"(?m)^go: downloading (\S+) (\S+)", log)}


def lacks_a_module(errors: str) -> bool:
    """Whether any of the errors of `go list -e` is about getting a package, and not about what is in it."""
    about_modules = r"module provid|does not contain package|no matching versions|go\.(sum|mod)|/@v/|checksum mismatch"
    return bool(re.search(about_modules, errors))


def is_passing(error: PipelineError) -> bool:
    """Whether to try again. A host that cannot be reached has already been waited for."""
    return (
        isinstance(error, MachineError) and bool(re.search(_PASSING, error.detail)) and "dial tcp" not in error.detail
    )


def raise_if_passing(message: str) -> None:
    """For an error that `go list -e` reported and went on from."""
    if "/@v/" in message and re.search(_PASSING, message):
        raise proxy_failure([message])


def proxy_failure(requests: list[str]) -> MachineError:
    hint = "try again; if it goes on, `schedforge doctor` tests the network settings"
    return MachineError("the module proxy failed to answer", hint=hint, detail=redact("\n".join(requests)))
