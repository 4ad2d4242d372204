"""As much of a Kubernetes client as a check needs."""

import json
import time
from collections.abc import Callable
from typing import Any, TypeVar

import requests

from pipeline.core.errors import MachineError, VerificationError

T = TypeVar("T")


class ApiError(VerificationError):
    """The API server refused a request."""


def wait_for(probe: Callable[[], T | None], seconds: float) -> T | None:
    """The first true result of `probe`, or None when the time is up."""
    deadline = time.monotonic() + seconds
    result = probe()
    while not result and time.monotonic() < deadline:
        time.sleep(0.1)
        result = probe()
    return result or None


class Api:
    def __init__(self, url: str, token: str, authority: str) -> None:
        self.url = url
        self.authority = authority
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Any:
        data = None if body is None else json.dumps(body)
        try:
            response = self._session.request(
                method,
                self.url + path,
                data=data,
                headers={"Content-Type": content_type},
                verify=self.authority,
                timeout=30,
            )
        except OSError as error:
            raise MachineError("the test API server does not answer", hint="try again", detail=str(error)) from None
        answer = response.json() if response.headers.get("Content-Type") == "application/json" else {}
        if not response.ok:
            raise ApiError(answer.get("message") or f"{path}: {response.status_code} {response.reason}")
        return answer

    def apply(self, manifest: dict[str, Any]) -> Any:
        """Server-side apply, which refuses unknown fields."""
        version, kind, metadata = manifest["apiVersion"], manifest["kind"], manifest["metadata"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        # A kind whose CRD was applied a moment ago takes a little while to appear.
        resource = wait_for(lambda: self._resource(root, kind), 5)
        if not resource:
            raise ApiError(f"the API server does not know {kind} in {version}")
        scope = f"/namespaces/{metadata.get('namespace') or 'default'}" if resource["namespaced"] else ""
        path = f"{root}{scope}/{resource['name']}/{metadata['name']}?fieldManager=schedforge&force=true"
        return self.call("PATCH", f"{path}&fieldValidation=Strict", manifest, "application/apply-patch+yaml")

    def _resource(self, root: str, kind: str) -> dict[str, Any] | None:
        try:
            resources = self.call("GET", root)["resources"]
        except ApiError:
            return None
        return next((entry for entry in resources if entry["kind"] == kind and "/" not in entry["name"]), None)

    def add_node(self, name: str, labels: dict[str, str], cpus: int = 8) -> None:
        """With no kubelet, a node is just an object."""
        capacity = {"cpu": str(cpus), "memory": "32Gi", "pods": "110"}
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels}}
        status = {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]}
        self.call("POST", "/api/v1/nodes", {"metadata": metadata, "status": status})

    def add_pod(self, name: str, scheduler: str, cpu: str = "100m", labels: dict[str, str] | None = None) -> None:
        container = {"name": "main", "image": "never-pulled", "resources": {"requests": {"cpu": cpu}}}
        pod = {
            "metadata": {"name": name, "labels": labels},
            "spec": {"schedulerName": scheduler, "containers": [container]},
        }
        self.call("POST", "/api/v1/namespaces/default/pods", pod)

    def placement(self, name: str) -> tuple[str, str] | None:
        """A pod's node and "", or "" and why it has none; None while the scheduler has said nothing."""
        pod = self.call("GET", f"/api/v1/namespaces/default/pods/{name}")
        if node := pod["spec"].get("nodeName"):
            return node, ""
        for condition in pod["status"].get("conditions", ()):
            if condition["type"] == "PodScheduled":
                return "", f"{condition.get('reason')}: {condition.get('message')}"
        return None
