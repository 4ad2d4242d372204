"""One session for each verb, and those that work on schedforge itself. Run them with ./nox."""

import sys

import nox

from pipeline.sessions import register

nox.needs_version = ">=2025.2.9"
register()


def _python(session: nox.Session, *arguments: str) -> None:
    session.run(sys.executable, *arguments, external=True)


@nox.session(venv_backend="none", default=False)
def tests(session: nox.Session) -> None:
    """the quick tier; with `-- --real`, the real tier too"""
    # The real tier's builds already use every core, and its tests share them.
    _python(session, "-m", "pytest", "--numprocesses=auto", "-m", "not real and not acceptance", *session.posargs)
    if "--real" in session.posargs:
        _python(session, "-m", "pytest", "-m", "real", *session.posargs)


@nox.session(venv_backend="none", default=False)
def acceptance(session: nox.Session) -> None:
    """what is too slow for CI"""
    _python(session, "-m", "pytest", "--acceptance", "-m", "acceptance", *session.posargs)


@nox.session(venv_backend="none", default=False)
def lint(session: nox.Session) -> None:
    """ruff, mypy and import-linter"""
    _python(session, "-m", "ruff", "check")
    _python(session, "-m", "ruff", "format", "--check")
    _python(session, "-m", "mypy")
    session.run(f"{sys.prefix}/bin/lint-imports", "--no-cache", external=True)


@nox.session(venv_backend="none", default=False)
def bench(session: nox.Session) -> None:
    """our speed beside that of the tools we replace"""
    _python(session, "-m", "benchmarks.run", *session.posargs)


@nox.session(venv_backend="none", default=False)
def pins(session: nox.Session) -> None:
    """moves lockfiles/python.txt to the newest versions"""
    _python(session, "tools/pin_python.py")
