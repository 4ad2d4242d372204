"""The errors that users see. Any other exception is our bug, and keeps its traceback."""

import errno

_OS_HINTS = {
    errno.ENOSPC: "free some space; `schedforge cache` shows ours",
    errno.EACCES: "check who owns it; SCHEDFORGE_CACHE_DIR moves the cache",
    errno.EROFS: "it is on a read-only file system; SCHEDFORGE_CACHE_DIR moves the cache",
}


class PipelineError(Exception):
    """A reason, the next thing to do, and optionally what another program printed."""

    exit_code = 1

    def __init__(self, reason: str, *, hint: str | None = None, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.hint = hint
        self.detail = detail


class VerificationError(PipelineError):
    """A check found a fault."""

    exit_code = 1


class InputError(PipelineError):
    """What the user gave us is wrong."""

    exit_code = 2


class MachineError(PipelineError):
    """The environment failed: the network, a tool or the disk."""

    exit_code = 3


def explain_os_error(error: OSError) -> MachineError:
    reason = error.strerror or str(error)
    if error.filename:
        reason += f": {error.filename}"
    return MachineError(reason, hint=_OS_HINTS.get(error.errno or 0, "mend that and run it again; nothing was lost"))
