import base64
import json
import tempfile
from pathlib import Path

import pytest

from pipeline.kubernetes import config
from pipeline.stages.check.cluster import scheduling
from pipeline.testcluster import controlplane
from pipeline.testcluster.client import ApiError, wait_for
from tests.support import servers
from tests.support.needs import need
from tests.support.web import Web
from tests.support.workspace import NATIVE, SCHEDULER


def admit(request):
    review = json.loads(request.body)
    answer = {
        "apiVersion": review["apiVersion"],
        "kind": review["kind"],
        "response": {"uid": review["request"]["uid"], "allowed": True},
    }
    return 200, json.dumps(answer).encode(), {"Content-Type": "application/json"}


def egress_through(socket):
    """A webhook given by URL goes through the `controlplane` selection, not `cluster`."""
    connection = {"proxyProtocol": "GRPC", "transport": {"uds": {"udsName": str(socket)}}}
    selections = [{"name": "controlplane", "connection": connection}]
    return {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": selections,
    }


def webhook(url, authority):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    hook = {
        "name": "admit.example.com",
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "timeoutSeconds": 3,
    }
    hook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(authority.read_bytes()).decode()}
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "admit"},
        "webhooks": [hook],
    }


@pytest.mark.real
def test_a_webhook_is_reached_through_our_tunnel_and_only_while_the_agent_runs(stock, clone, tmp_path):
    need("etcd", "kube-apiserver")
    space, tls = clone("examples/konnectivity"), servers.certificate(tmp_path)
    space.ok("check")
    space.ok("verify")
    ports, programs = controlplane.free_ports(5), space / "dist" / NATIVE
    with tempfile.TemporaryDirectory() as short:
        socket = Path(short, "tunnel")
        server = [
            programs / "proxy-server",
            "--mode=grpc",
            f"--uds-name={socket}",
            "--server-port=0",
            f"--cluster-cert={tls.path}",
            f"--cluster-key={tls.key}",
        ]
        for role, port in zip(("agent", "admin", "health"), ports, strict=False):
            server += [f"--{role}-bind-address=127.0.0.1", f"--{role}-port={port}"]
        agent = [
            programs / "proxy-agent",
            f"--ca-cert={tls.path}",
            "--proxy-server-host=127.0.0.1",
            f"--proxy-server-port={ports[0]}",
        ]
        agent += [
            "--health-server-host=127.0.0.1",
            f"--health-server-port={ports[3]}",
            "--admin-bind-address=127.0.0.1",
            f"--admin-server-port={ports[4]}",
        ]
        etcd, apiserver = controlplane.programs(space.env)
        egress = space.write("../egress.json", json.dumps(egress_through(socket)))
        with (
            Web(admit, tls.context) as hook,
            servers.running(server, tmp_path / "server.log", socket.exists),
            controlplane.launch([etcd], [apiserver, f"--egress-selector-config-file={egress}"], space.context) as plane,
            scheduling(stock / SCHEDULER, stock.lock, plane, plane.stock_token, config.DEFAULT, space.context),
        ):
            plane.api.add_node("node", {})
            plane.api.apply(webhook(hook.url, tls.path))
            names = (f"pod-{number}" for number in range(1000))

            def attempt():
                try:
                    plane.api.add_pod(name := next(names), "default-scheduler")
                except ApiError as error:
                    return "", error.reason
                return name, ""

            for _ in range(2):
                assert wait_for(lambda: "No agent available" in attempt()[1], 30)
                calls = len(hook.requests)
                with servers.running(agent, tmp_path / "agent.log", lambda: servers.listens(ports[3])):
                    pod = wait_for(lambda: attempt()[0], 30)
                    assert len(hook.requests) > calls
                    assert wait_for(lambda pod=pod: plane.api.placement(pod), 30) == ("node", "")
