"""The command line. Only the verb that was asked for is imported, so that start-up stays fast."""

import atexit
import gc
import os
import sys

VERBS = {
    "init": "start a project, or adopt a Go module",
    "lock": "resolve the recipe into lockfiles/",
    "vendor": "assemble build/module/, a plain Go module",
    "build": "compile it into dist/, with no network",
    "check": "run what was built",
    "release": "write the signed set in release/",
    "publish": "push a release's images",
    "verify": "judge dist/, a release or a checksum file",
    "reproduce": "rebuild a binary that Kubernetes published, and compare",
    "resolve": "turn MODULE@QUERY into a version",
    "outdated": "show what could move",
    "diff": "explain how two locks, binaries or releases differ",
    "audit": "find faults in any go.mod",
    "scan": "find known vulnerabilities in what is linked",
    "doctor": "show what this machine can do",
    "cache": "show or prune the cache",
}

_USAGE = "usage: schedforge [-C DIR] VERB [OPTIONS]"
_HELP = f"""{_USAGE}

One short recipe in; a kube-scheduler that anyone can rebuild byte for byte out.

{"".join(f"  {verb:<11}{summary}{os.linesep}" for verb, summary in VERBS.items())}
  -C DIR     run as if started in DIR

`schedforge VERB --help` shows a verb's options.
Exit codes: 0 all holds, 1 a check found a fault, 2 the input is wrong, 3 the environment failed."""


def main(argv: list[str] | None = None) -> int:
    if argv is None:
        atexit.register(gc.freeze)  # the process ends with this call, so a last collection would be wasted
    arguments = sys.argv[1:] if argv is None else list(argv)
    folder = "."
    while arguments and arguments[0].startswith("-C") and arguments != ["-C"]:
        attached = arguments.pop(0).removeprefix("-C")
        folder = attached or arguments.pop(0)
    verb, *options = arguments or [""]
    if verb in ("-h", "--help", "help"):
        print(_HELP)
        return 0
    if verb == "--version":
        from importlib.metadata import version

        print(f"schedforge {version('schedforge')}")
        return 0
    if verb not in VERBS:
        from difflib import get_close_matches

        hint = "".join(f"did you mean `{near}`? " for near in get_close_matches(verb, VERBS, 1))
        problem = f"{verb!r} is not a verb" if verb else "no verb was given"
        print(f"{_USAGE}\nerror: {problem}\nhint: {hint}`schedforge --help` lists the verbs", file=sys.stderr)
        return 2
    from pipeline.cli.dispatch import dispatch

    return dispatch(verb, VERBS[verb], options, folder)
