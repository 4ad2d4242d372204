"""Running one verb, and the one place where an error becomes a message and an exit code."""

import argparse
import gc
import importlib
import io
import itertools
import os
import signal
import sys
from collections import Counter
from pathlib import Path

from pipeline import api
from pipeline.cli.invocation import Invocation
from pipeline.cli.progress import Console


def dispatch(verb: str, summary: str, options: list[str], folder: str) -> int:
    gc.set_threshold(100_000)  # listings are many small objects with no cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    module = importlib.import_module(f"pipeline.cli.verbs.{verb}")
    parser = argparse.ArgumentParser(f"schedforge {verb}", description=summary, allow_abbrev=False)
    module.configure(parser)
    arguments = parser.parse_args(options)
    # A CI job is cancelled with SIGTERM, and deserves the same cleaning up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _refuse_empty(["-C", folder, *options])
        if not Path(folder).is_dir():
            raise api.InputError(f"{folder} is not a folder", hint="check the argument of -C")
        os.chdir(folder)
        console = Console()
        for option in _overridden(options, arguments):
            console.warn(f"{option} is given more than once, and only the last counts")
        return int(module.run(arguments, Invocation(dict(os.environ), console)))
    except api.PipelineError as error:
        return _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _report(api.MachineError(error.strerror or str(error), hint="check where the output goes, and -C"))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr, flush=True)
        # All is cleaned up by now. Threads that still wait on the network must not hold up the exit.
        os._exit(128 + signal.SIGINT)


def _refuse_empty(words: list[str]) -> None:
    """An empty word is most often an unset variable. Once parsed as a path, it would be the working directory."""
    for before, word in itertools.pairwise(words):
        option, equals, value = word.partition("=")
        if option.startswith("--") and equals:
            before, word = option, value
        if not word.strip():
            what = f"the value after {before}" if before.startswith("-") else "an argument"
            raise api.InputError(f"{what} is empty", hint="check that the variable you passed is set, or leave it out")


def _overridden(words: list[str], arguments: argparse.Namespace) -> list[str]:
    """The options that take one value, and were given several."""
    given = Counter(word.partition("=")[0] for word in words if word.startswith("--"))
    repeated = [option for option, count in given.items() if count > 1]
    values = {option: getattr(arguments, option.removeprefix("--").replace("-", "_"), None) for option in repeated}
    return [option for option, value in values.items() if isinstance(value, str | Path | float)]


def _report(error: api.PipelineError) -> int:
    lines = [f"error: {error.reason}"]
    if error.detail.strip():
        lines.append(error.detail.rstrip())
    if error.hint:
        lines.append(f"hint: {error.hint}")
    print(api.redact("\n".join(lines)), file=sys.stderr)
    return error.exit_code
