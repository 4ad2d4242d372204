"""A module proxy that tests publish to, and then break one way at a time."""

import io
import json
import time
import zipfile
from datetime import datetime

from pipeline.go import modpath, versions
from tests.support.web import Web

NOON = "2026-06-01T12:00:00Z"


class Upstream(Web):
    def __init__(self, tls=None):
        super().__init__(tls=tls)
        self.files = {}
        self.overrides = {}  # a path's ending, to an answer or a function of the request
        self.delay = 0

    def respond(self, request):
        time.sleep(self.delay)
        for ending, answer in self.overrides.items():
            if request.path.endswith(ending):
                return answer(request) if callable(answer) else answer
        return (200, self.files[request.path]) if request.path in self.files else (404, b"not found")

    def publish(self, module, version, files=None, *, go_mod="", go="1.26.0", commit=None, names=(), at=NOON):
        """`names` are the branches that resolve to it; its commit always does."""
        root = f"/{modpath.escape_path(module)}/@v"
        files = {"go.mod": f"module {module}\n\ngo {go}\n{go_mod}", **(files or {})}
        pseudo = versions.parse_pseudo(version)
        info = {"Version": version, "Time": f"{pseudo.time:%Y-%m-%dT%H:%M:%SZ}" if pseudo else at}
        if commit:
            info["Origin"] = {"VCS": "git", "Hash": commit}
        for name in (version, *names, *([commit, commit[:12], commit[:7]] if commit else ())):
            self.files[f"{root}/{modpath.escape_version(name)}.info"] = json.dumps(info).encode()
        self.files[f"{root}/{version}.mod"] = files["go.mod"].encode()
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in files.items():
                archive.writestr(f"{module}@{version}/{name}", content)
        self.files[f"{root}/{version}.zip"] = packed.getvalue()
        self.files[f"{root}/list"] = self.files.get(f"{root}/list", b"") + (b"" if pseudo else f"{version}\n".encode())
        if pseudo:
            self.files[root.replace("@v", "@latest")] = json.dumps(info).encode()
        return version

    def commit(self, module, commit, files=None, *, after="", day=1, **options):
        """Publishes an untagged commit, and returns its pseudo-version."""
        version = versions.make_pseudo("", after, datetime.fromisoformat(f"2026-07-{day:02}T08:00:00Z"), commit)
        return self.publish(module, version, files, commit=commit, **options)
