"""A real etcd and kube-apiserver on loopback, for the length of a `with` block. It is never the user's cluster."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pipeline.core import environment, process, text
from pipeline.core.context import Context
from pipeline.core.errors import MachineError
from pipeline.testcluster.client import Api, ApiError, wait_for

STOCK_USER = "system:kube-scheduler"

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Metadata"}],
}


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def has_exited(self) -> bool:
        return self.process.poll() is not None

    def last_words(self) -> str:
        return text.last_words(self.log.read_text(errors="replace"))


@contextlib.contextmanager
def serving(argv: Sequence[str], folder: Path, environ: Mapping[str, str]) -> Iterator[Server]:
    """A server that logs to a file in `folder`. Where setpriv is installed, it dies even if we are killed outright."""
    setpriv = shutil.which("setpriv", path=environ.get("PATH", ""))
    guard = [setpriv, "--pdeathsig=KILL"] if setpriv else []
    log = folder / f"{Path(argv[0]).name}.log"
    with (
        log.open("wb") as file,
        process.started([*guard, *argv], env={}, cwd=folder, stdout=file, stderr=file) as child,
    ):
        yield Server(child, log)


class ControlPlane(NamedTuple):
    api: Api  # with every right
    stock_token: str  # of STOCK_USER
    folder: Path

    @property
    def minor(self) -> int:
        return int(self.api.call("GET", "/version")["minor"].rstrip("+"))

    def service_account_token(self, namespace: str, name: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.api.call("POST", path, {"spec": {}})["status"]["token"])

    def refusals(self) -> list[str]:
        """Each thing that RBAC has refused anyone, from the audit log."""
        refused = set()
        for line in (self.folder / "audit.log").read_text().split("\n")[:-1]:
            event = json.loads(line)
            if event.get("annotations", {}).get("authorization.k8s.io/decision") == "forbid":
                resource = _resource_name(event.get("objectRef", {})) or event["requestURI"]
                refused.add(f"{event['verb']} {resource}")
        return sorted(refused)


def _resource_name(target: Mapping[str, str]) -> str:
    """As kubectl writes it: `leases.coordination.k8s.io`, `pods/binding`."""
    name = target.get("resource", "")
    if target.get("apiGroup"):
        name += f".{target['apiGroup']}"
    if target.get("subresource"):
        name += f"/{target['subresource']}"
    return name


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    assets = environment.setting(environ, "KUBEBUILDER_ASSETS")
    search = os.pathsep.join(filter(None, (assets, environ.get("PATH"))))
    found = shutil.which(name, path=search)
    return found and str(Path(found).absolute())


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def programs(environ: Mapping[str, str]) -> tuple[str, str]:
    """The installed etcd and kube-apiserver."""
    etcd = find_program("etcd", environ)
    apiserver = find_program("kube-apiserver", environ)
    if not etcd or not apiserver:
        missing = "kube-apiserver" if etcd else "etcd"
        raise MachineError(
            f"{missing} is not installed",
            hint="put etcd and kube-apiserver on PATH or in KUBEBUILDER_ASSETS, or pass --control-plane built",
        )
    return etcd, apiserver


def start_installed(context: Context) -> contextlib.AbstractContextManager[ControlPlane]:
    etcd, apiserver = programs(context.environ)
    return launch([etcd], [apiserver], context)


@contextlib.contextmanager
def launch(etcd: Sequence[str], apiserver: Sequence[str], context: Context) -> Iterator[ControlPlane]:
    """Runs these two commands, each with our flags added."""
    client_port, peer_port, port = free_ports(3)
    store, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    commands = (
        [*etcd, *_etcd_flags(store, peer)],
        [*apiserver, f"--etcd-servers={store}", f"--secure-port={port}", *_APISERVER_FLAGS],
    )
    admin_token, stock_token = secrets.token_hex(), secrets.token_hex()
    with context.cache.scratch() as folder, contextlib.ExitStack() as servers:
        folder.chmod(0o700)
        (folder / "tokens.csv").write_text(f"{admin_token},admin,1,system:masters\n{stock_token},{STOCK_USER},2\n")
        (folder / "policy.json").write_text(json.dumps(_AUDIT_POLICY))
        (folder / "accounts.key").write_bytes(_new_key())
        running = [servers.enter_context(serving(argv, folder, context.environ)) for argv in commands]
        api = Api(f"https://127.0.0.1:{port}", admin_token, str(folder / "certs/apiserver.crt"))
        wait_for(lambda: any(server.has_exited for server in running) or _is_ready(api), 90)
        if not _is_ready(api):
            culprit = next((server for server in running if server.has_exited), running[-1])
            hint = "check that it is a working release for this machine"
            raise MachineError(f"{culprit.log.stem} did not start", hint=hint, detail=culprit.last_words())
        yield ControlPlane(api, stock_token, folder)


def _etcd_flags(store: str, peer: str) -> list[str]:
    return [
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]


_APISERVER_FLAGS = (
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--cert-dir=certs",
    "--service-cluster-ip-range=10.0.0.0/24",
    "--service-account-issuer=https://schedforge.invalid",
    "--service-account-key-file=accounts.key",
    "--service-account-signing-key-file=accounts.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--audit-policy-file=policy.json",
    "--audit-log-path=audit.log",
    # These two wait for controllers, and none runs.
    "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
)


def _new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def _is_ready(api: Api) -> bool:
    try:
        api.call("GET", "/readyz")
        api.call("GET", "/api/v1/namespaces/default")
    except (ApiError, MachineError):
        return False
    return True
