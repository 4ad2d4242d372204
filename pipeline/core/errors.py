"""The errors that users see. Any other exception is our bug, and keeps its traceback."""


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
