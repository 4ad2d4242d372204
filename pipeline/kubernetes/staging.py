"""Kubernetes' staging modules: developed in its repository, published apart, and required by it at v0.0.0."""

from collections.abc import Collection, Mapping

from pipeline.go import versions
from pipeline.go.modfile import ModFile

KONNECTIVITY = "sigs.k8s.io/apiserver-network-proxy"
KONNECTIVITY_CLIENT = f"{KONNECTIVITY}/konnectivity-client"
PLACEHOLDER = "v0.0.0"

KNOWN = frozenset(
    f"k8s.io/{name}"
    for name in (
        *("api", "apiextensions-apiserver", "apimachinery", "apiserver", "cli-runtime", "client-go", "cloud-provider"),
        *("cluster-bootstrap", "code-generator", "component-base", "component-helpers", "controller-manager"),
        *("cri-api", "cri-client", "cri-streaming", "csi-translation-lib", "dynamic-resource-allocation"),
        *("endpointslice", "externaljwt", "kms", "kube-aggregator", "kube-controller-manager", "kube-proxy"),
        *("kube-scheduler", "kubectl", "kubelet", "legacy-cloud-providers", "metrics", "mount-utils"),
        *("pod-security-admission", "sample-apiserver", "sample-cli-plugin", "sample-controller", "streaming"),
    )
)
"""For `audit`, which may have no release to ask. `lock` never uses it."""


def modules_of(release: ModFile) -> tuple[str, ...]:
    """The staging modules of a release, from its own go.mod."""
    return tuple(sorted(entry.old for entry in release.replaces if entry.new.startswith("./staging/")))


def version_for(kubernetes: str) -> str:
    """v1.37.2 publishes its staging modules as v0.37.2."""
    return f"v0{kubernetes.removeprefix('v1')}"


def release_for(staging_version: str) -> str:
    return f"v1{staging_version.removeprefix('v0')}"


def minor_of(version: str) -> int | None:
    """The Kubernetes minor that a staging module's version belongs to, where it says."""
    major, minor = versions.line(version)
    return minor if major == 0 and minor else None


def minors(required: Mapping[str, str], staging: Collection[str]) -> dict[int, list[str]]:
    """The staging modules among these, by their Kubernetes minor."""
    found: dict[int, list[str]] = {}
    for path, version in sorted(required.items()):
        minor = minor_of(version)
        if minor and path in staging:
            found.setdefault(minor, []).append(path)
    return found
