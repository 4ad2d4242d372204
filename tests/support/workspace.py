"""A folder and an environment in which to run schedforge as a user does."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import msgspec

from pipeline.building.compiling import native_platform
from pipeline.cli.main import main
from pipeline.core.context import Cache, Context
from pipeline.core.digests import hash_tree
from pipeline.project import lock as lockfile
from pipeline.project.layout import Project

REPOSITORY = Path(__file__).parents[2]
CASES = REPOSITORY / "tests/cases"
NATIVE = native_platform().replace("/", "-")
SCHEDULER = f"dist/{NATIVE}/kube-scheduler"
RELEASE = ("release", "--platform", native_platform(), "--sandbox", "host")
APP = f"dist/{NATIVE}/app"
COMMAND = (sys.executable, "-P", "-m", "pipeline")


def quick_environment(folder, proxy, cache):
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder / "home"),
        "GOPROXY": proxy,
        "GOSUMDB": "off",
        "GOMODCACHE": str(folder / "modules"),
        "GOTOOLCHAIN": "local",
        "GOFLAGS": "-modcacherw",
        "GOCACHE": str(cache / "oracle"),
        "GOVULNDB": str(folder / "no-database"),
        "DOCKER_HOST": f"unix://{folder}/no-engine",
        "SCHEDFORGE_CACHE_DIR": str(cache),
    }


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def lines(self, status):
        """The verdict lines that have this status."""
        return "\n".join(line for line in self.out.splitlines() if line.startswith(status))


@dataclass
class Workspace:
    root: Path
    env: dict

    def __truediv__(self, name):
        return self.root / name

    def at(self, root=None, **env):
        return Workspace(root or self.root, self.env | {key: str(value) for key, value in env.items()})

    def run(self, *arguments):
        """In this process, which is faster, and lets a traceback fail the test."""
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            code = main([str(argument) for argument in arguments])
        return Result(code, out.getvalue(), err.getvalue())

    def ok(self, *arguments):
        result = self.run(*arguments)
        assert result.code == 0, result.text
        return result

    def fails(self, code, *arguments, saying=()):
        result = self.run(*arguments)
        assert result.code == code, result.text
        for words in [saying] if isinstance(saying, str) else saying:
            assert str(words) in result.text, result.text
        assert "hint: " in result.err or not result.err.startswith("error: ")
        return result

    def spawn(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self.root, env=self.env, **pipes | options)

    def call(self, *argv, cwd=".", check=True, **options):
        """Another program."""
        done = subprocess.run(
            [str(word) for word in argv],
            cwd=self.root / cwd,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def write(self, name, content):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self / name

    def read(self, name):
        return (self / name).read_text()

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def prepend(self, name, text):
        self.write(name, text + self.read(name))

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def listing(self, name="."):
        return hash_tree(self / name)

    def git(self, *arguments):
        return self.call("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments)

    def reseal(self, change):
        """Edits the lock as someone would who meant to: `change` is given its tables."""
        path = self / "lockfiles/schedforge.lock"
        data = msgspec.to_builtins(self.lock)
        change(data)
        path.write_bytes(lockfile.dump(msgspec.convert(data, lockfile.Lock)))

    @property
    def lock(self):
        return Project.read(self.root).read_lock()

    @property
    def context(self):
        return Context(self.env, Cache.locate(self.env))


def flip_byte(path, offset=None):
    """Keeps the size and the mtime."""
    status = path.stat()
    with path.open("r+b") as file:
        byte = file.read()[offset := status.st_size // 2 if offset is None else offset]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
