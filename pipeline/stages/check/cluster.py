"""`check --cluster`: the scheduler at work on a real API server, with the rights that it will have in production."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.artifacts import dist
from pipeline.building.compiling import Built
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError
from pipeline.core.report import Verdict
from pipeline.core.text import listed, read_text
from pipeline.go import versions
from pipeline.kubernetes import config
from pipeline.project.layout import Project
from pipeline.project.lock import Lock
from pipeline.stages.check.plane import Programs, release_of, require_within_reach
from pipeline.testcluster import controlplane
from pipeline.testcluster.client import ApiError, wait_for
from pipeline.testcluster.controlplane import ControlPlane, Server

_APPLIED_FIRST = ("Namespace", "CustomResourceDefinition")
_PATIENCE = 30  # seconds


def check_on_cluster(
    project: Project,
    lock: Lock,
    built: Built,
    configs: Mapping[str, str],
    context: Context,
    programs: Programs | None = None,
) -> Iterator[Verdict]:
    """By default, with the installed etcd and kube-apiserver."""
    release_of(lock)
    etcd, apiserver = programs or controlplane.programs(context.environ)
    schedulers = [name for name, program in lock.program.items() if program.kind == "scheduler"]
    manifests = []
    for file in project.recipe.manifests:
        manifests += config.objects(read_text(project.file(file)), file)
    configs = configs or {"the default configuration": config.DEFAULT}
    for program in schedulers:
        name = dist.name_of(machine.host(), program)
        if name not in built.names:
            raise MachineError(f"--cluster cannot run {program} here", hint="use Linux, and build its own platform")
        for label, text in configs.items():
            # A control plane for each, so that no lease or pod of one configuration meets the next.
            with controlplane.launch([etcd], [apiserver], context) as plane:
                try:
                    token, user = _install(plane, manifests, program)
                except ApiError as error:
                    yield Verdict("manifests", "failed", error.reason)
                    return
                with scheduling(built.folder / name, lock, plane, token, text, context) as scheduler:
                    yield from _exercise(plane, scheduler, user, label, text)


def _install(plane: ControlPlane, manifests: Sequence[dict[str, Any]], program: str) -> tuple[str, str]:
    """Applies the manifests and adds nodes. Returns the scheduler's token, and whose it is."""
    for manifest in sorted(manifests, key=lambda item: item["kind"] not in _APPLIED_FIRST):
        try:
            plane.api.apply(manifest)
        except ApiError as error:
            raise ApiError(f"{manifest['kind']} {manifest['metadata']['name']}: {error.reason}") from None
    for number in range(3):
        plane.api.add_node(f"check-{number}", {"topology.kubernetes.io/zone": f"zone-{number}"})
    match service_accounts(manifests, program):
        case []:
            return plane.stock_token, controlplane.STOCK_USER
        case [account]:
            return plane.service_account_token(*account), f"the service account {'/'.join(account)}"
        case several:
            raise InputError(
                f"the manifests do not say which account runs {program}: {listed('/'.join(a) for a in several)}",
                hint=f"list its Deployment under `manifests`, with `command: [{program}, …]`",
            )


def service_accounts(manifests: Sequence[dict[str, Any]], program: str) -> list[tuple[str, str]]:
    """The accounts that the scheduler may run as: of the workloads that name it, else of any, else those declared."""
    named, running, declared = [], [], []
    for manifest in manifests:
        kind, namespace = manifest["kind"], manifest["metadata"].get("namespace") or "default"
        if kind == "ServiceAccount":
            declared.append((namespace, manifest["metadata"]["name"]))
        elif kind in ("Pod", "Deployment", "StatefulSet", "DaemonSet"):
            pod = manifest["spec"] if kind == "Pod" else manifest["spec"]["template"]["spec"]
            running.append((namespace, pod.get("serviceAccountName") or "default"))
            if any(_runs(container, program) for container in pod["containers"]):
                named.append(running[-1])
    return sorted(set(named or running or declared))


def _runs(container: Mapping[str, Any], program: str) -> bool:
    """By its command, or with none, by its image's name."""
    command = container.get("command") or [container.get("image", "")]
    return bool(re.search(rf"(^|/){re.escape(program)}($|[:@])", command[0]))


@contextlib.contextmanager
def scheduling(
    binary: Path, lock: Lock, plane: ControlPlane, token: str, text: str, context: Context
) -> Iterator[Server]:
    """The scheduler, running on a control plane with the configuration `text`."""
    release, served = release_of(lock), plane.minor
    require_within_reach(served, release)
    own = versions.line(release)[1]
    argv = [str(binary), "--config=config.yaml", "--secure-port=0"]
    if served < own:
        argv.append(f"--emulated-version=1.{served}")
        context.events.step(f"the API server is 1.{served}, so the 1.{own} scheduler emulates that version")
    (plane.folder / "config.yaml").write_text(config.with_our_kubeconfig(text, "the configuration"))
    (plane.folder / config.KUBECONFIG).write_text(config.kubeconfig(plane.api.url, token, plane.api.authority))
    with controlplane.serving(argv, plane.folder, context.environ) as server:
        yield server


def _exercise(plane: ControlPlane, scheduler: Server, user: str, label: str, text: str) -> Iterator[Verdict]:
    """Gives each profile a pod that fits and one that cannot, and then asks what RBAC refused."""
    for number, profile in enumerate(config.profiles(text, label)):
        node, why = _place(plane, scheduler, f"fits-{number}", profile, cpu="100m")
        if not node:
            message = f"profile {profile} of {label} bound no pod: {why}"
            yield Verdict("cluster", "failed", message, scheduler.last_words())
            continue
        yield Verdict("cluster", "ok", f"profile {profile} bound a pod to {node} on Kubernetes 1.{plane.minor}")
        node, why = _place(plane, scheduler, f"too-big-{number}", profile, cpu="100000")
        if why.startswith("Unschedulable"):
            yield Verdict("cluster", "ok", f"profile {profile} left a pod that cannot fit pending")
        else:
            what = f"bound it to {node}" if node else why
            yield Verdict("cluster", "failed", f"profile {profile}, given a pod that cannot fit: {what}")
    time.sleep(0.5)  # events are sent after the binding
    if refused := plane.refusals():
        yield Verdict("rights", "failed", f"{user} may not {listed(refused, 20)}; grant that in `manifests`")
    else:
        yield Verdict("rights", "ok", f"{user} was refused nothing")


def _place(plane: ControlPlane, scheduler: Server, pod: str, profile: str, *, cpu: str) -> tuple[str, str]:
    """Creates a pod. Returns its node and "", or "" and why it has none."""
    plane.api.add_pod(pod, profile, cpu)
    wait_for(lambda: plane.api.placement(pod) or scheduler.has_exited or plane.refusals(), _PATIENCE)
    if scheduler.has_exited:
        return plane.api.placement(pod) or ("", "the scheduler stopped")
    return wait_for(lambda: plane.api.placement(pod), 2) or ("", "the scheduler did not take it up")
