"""Each verb as a nox session. In any noxfile: `from pipeline.sessions import register`, then `register()`."""

import logging
import sys

import nox

from pipeline.cli.main import VERBS


def register(*, default: tuple[str, ...] = ("build", "check", "verify")) -> None:
    """Arguments after `--` go to the verb. A bare `nox` runs the `default` sessions."""
    logging.getLogger("nox").addFilter(_is_not_about_uv)
    for verb, summary in VERBS.items():
        _register(verb, summary, is_default=verb in default)


def _is_not_about_uv(record: logging.LogRecord) -> bool:
    """nox looks for uv before every session and reports its absence, even where no virtual environment is made."""
    return record.msg != "uv binary not found."


def _register(verb: str, summary: str, *, is_default: bool) -> None:
    def session(session: nox.Session) -> None:
        # -P, so that a folder named pipeline in the user's project is not taken for ours.
        command = (sys.executable, "-P", "-m", "pipeline", verb, *session.posargs)
        session.run(*command, log=False, external=True, stderr=None)

    session.__doc__ = summary
    nox.session(name=verb, venv_backend="none", default=is_default)(session)
