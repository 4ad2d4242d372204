"""Running one verb, and the one place where an error becomes a message and an exit code."""

import argparse
import errno
import gc
import importlib
import io
import os
import signal
import sys
from pathlib import Path

from pipeline.cli.progress import Console
from pipeline.core.context import Cache, Context
from pipeline.core.errors import InputError, MachineError, PipelineError
from pipeline.core.text import redact

_HINTS = {
    errno.ENOSPC: "free some space; `schedforge cache` shows ours",
    errno.EACCES: "check who owns it; SCHEDFORGE_CACHE_DIR moves the cache",
    errno.EROFS: "it is on a read-only file system; SCHEDFORGE_CACHE_DIR moves the cache",
}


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
        context = Context(dict(os.environ), Cache.locate(os.environ), Console())
        if not Path(folder).is_dir():
            raise InputError(f"{folder} is not a folder", hint="check the argument of -C")
        os.chdir(folder)
        return int(module.run(arguments, context))
    except PipelineError as error:
        return _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        hint = _HINTS.get(error.errno or 0, "mend that and run it again; nothing was lost")
        return _report(MachineError(f"{error.strerror or error}{place}", hint=hint))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr, flush=True)
        # All is cleaned up by now. Threads that still wait on the network must not hold up the exit.
        os._exit(128 + signal.SIGINT)


def _report(error: PipelineError) -> int:
    lines = [f"error: {error.reason}", error.detail.rstrip(), f"hint: {error.hint}" if error.hint else ""]
    print(redact("\n".join(filter(None, lines))), file=sys.stderr)
    return error.exit_code
