"""A repository laid out and built as Kubernetes' is, with real git and `go install`, and published as it is."""

from dataclasses import dataclass

from pipeline.kubernetes import staging
from tests.support import miniature
from tests.support.workspace import Workspace

COMMITTED = "2026-08-01T10:00:00Z"
STAGING = ("k8s.io/client-go", "k8s.io/component-base")
PACKAGES = {
    "kube-scheduler": "k8s.io/kubernetes/cmd/kube-scheduler",
    "kubelet": "k8s.io/kubernetes/cmd/kubelet",
    "mounter": "k8s.io/kubernetes/cluster/mounter",
    "kube-log-runner": "k8s.io/component-base/logs/kube-log-runner",
    "kube-aggregator": "k8s.io/component-base/kube-aggregator",
}

GOLANG_SH = """kube::golang::server_targets() {
  local targets=(
    cmd/kube-scheduler
    cmd/kubelet # (with cgo)
    staging/src/k8s.io/component-base/logs/kube-log-runner
    staging/src/k8s.io/component-base/kube-aggregator
  )
}
readonly KUBE_CLIENT_TARGETS=(cluster/mounter)
readonly KUBE_STATIC_BINARIES=(kube-scheduler kube-aggregator kube-log-runner mounter)
lean=""
lean=",lean"
gotags="selinux${lean},$(user_tags)"
"""
KEYS = ("gitVersion", "buildDate", "gitCommit", "gitMinor")
VERSION_SH = """"-X 'k8s.io/client-go/pkg/version.${key}=${val}'"
"-X 'k8s.io/component-base/version.${key}=${val}'"
""" + "".join(f'add_ldflag "{key}" "$value"\n' for key in KEYS)
STAMPED = """package main

import (
	"example.com/lib"
	client "k8s.io/client-go/pkg/version"
	"k8s.io/component-base/version"
)

func main() {
	for _, stamp := range append(version.All(), client.All()...) {
		println(lib.Name(), stamp)
	}
}
"""


def _files():
    header, lib = "go 1.26.0\n\ngodebug default=go1.25\n", "require example.com/lib v1.0.0\n"
    local = "".join(f"require {path} v0.0.0\nreplace {path} => ./staging/src/{path}\n" for path in STAGING)
    base, plain = "staging/src/k8s.io/component-base", miniature.importing()
    return {
        ".go-version": f"{miniature.GO}\n",
        ".gitignore": "/vendor\n",
        "go.mod": f"module k8s.io/kubernetes\n\n{header}{lib}{local}",
        "go.work": header + "use .\n" + "".join(f"use ./staging/src/{path}\n" for path in STAGING),
        "hack/lib/golang.sh": GOLANG_SH,
        "hack/lib/version.sh": VERSION_SH,
        "cmd/kube-scheduler/main.go": STAMPED,
        "cmd/kubelet/main.go": plain,
        "cluster/mounter/main.go": plain,
        "staging/src/k8s.io/client-go/go.mod": "module k8s.io/client-go\n\ngo 1.26.0\n",
        "staging/src/k8s.io/client-go/pkg/version/base.go": miniature.VERSION_GO,
        f"{base}/go.mod": f"module k8s.io/component-base\n\ngo 1.26.0\n{lib}",
        f"{base}/version/base.go": miniature.VERSION_GO,
        f"{base}/logs/kube-log-runner/main.go": plain,
        f"{base}/kube-aggregator/main.go": STAMPED,
    }


@dataclass
class Monorepo:
    checkout: Workspace
    version: str
    commit: str

    @classmethod
    def release(cls, space, upstream, version="v1.37.5", changes=None, *, gives_commit=True):
        checkout = space.at(space / f"../kubernetes-{version}", GIT_COMMITTER_DATE=COMMITTED, CGO_ENABLED=0)
        for name, text in (_files() | (changes or {})).items():
            checkout.write(name, text)
        checkout.call("go", "work", "vendor")
        for step in (("init",), ("add", "--all"), ("commit", "--message", "Release"), ("tag", version)):
            checkout.git(*step)
        commit = checkout.git("rev-parse", "HEAD").out.strip()
        tracked = {name: checkout.read(name) for name in checkout.git("ls-files").out.split()}
        for module in STAGING:
            folder = f"staging/src/{module}/"
            own = {name.removeprefix(folder): tracked.pop(name) for name in list(tracked) if name.startswith(folder)}
            upstream.publish(module, staging.version_for(version), own)
        upstream.publish("k8s.io/kubernetes", version, tracked, commit=commit if gives_commit else None, at=COMMITTED)
        return cls(checkout, version, commit)

    def install(self, program, date, *flags, stamped_version=None, **env):
        """Returns the binary, as upstream would publish it."""
        minor = self.version.split(".")[1] + "+" * ("-" in self.version)
        values = (stamped_version or self.version, date, self.commit, minor)
        packages = ("k8s.io/client-go/pkg/version", "k8s.io/component-base/version")
        stamps = [f"-X '{path}.{key}={value}'" for key, value in zip(KEYS, values, strict=True) for path in packages]
        gopath = self.checkout / "../gopath"
        self.checkout.at(GOPATH=gopath, **env).call(
            *("go", "install", "-installsuffix=static", "-trimpath", "-gcflags=", "-tags=selinux,lean,", *flags),
            f"-ldflags=all={' '.join(stamps)}  -s -w",
            PACKAGES[program],
        )
        return next(gopath.rglob(program)).rename(self.checkout / f"../{program}")
