import json

import pytest
import requests

from tests.support import servers
from tests.support.web import Web
from tests.support.workspace import RELEASE


def forward(request, registry, address):
    headers = dict(request.headers) | {
        "Host": address,
        "Authorization": requests.auth._basic_auth_str("ci", servers.PASSWORD),
    }
    answer = requests.request(
        request.method, f"http://{registry.address}{request.path}", headers=headers, data=request.body, timeout=30
    )
    return (
        answer.status_code,
        answer.content,
        {name: answer.headers[name] for name in ("Location",) if name in answer.headers},
    )


@pytest.mark.real
def test_a_wrong_password_is_refused_and_not_shown(released, registry, tmp_path):
    wrong = servers.docker_login(tmp_path / "wrong", registry.address, "wrong-password")
    result = released.at(DOCKER_CONFIG=wrong).fails(
        3, "publish", "--repository", registry.address, saying=["401", "docker login"]
    )
    assert "wrong-password" not in result.text


@pytest.mark.real
@pytest.mark.parametrize("fault", [(429, b"", {"Retry-After": "0"}), (500, b""), None], ids=["429", "500", "dropped"])
def test_a_failing_upload_is_retried_and_then_safe_to_run_again(released, registry, fault):
    faults = [fault] * 4  # one more than a run tries
    with Web(
        lambda request: (
            faults.pop() if faults and request.method == "PUT" else forward(request, registry, flaky.address)
        )
    ) as flaky:
        released.fails(3, "publish", "--repository", flaky.address)
        assert not [r for r in flaky.requests if r.method == "PUT" and "/manifests/" in r.path]
        assert "@sha256:" in released.ok("publish", "--repository", flaky.address).out


@pytest.mark.real
def test_a_token_is_got_with_a_helpers_credentials_and_renewed_when_it_expires(released, registry, tmp_path):
    tokens = []

    def respond(request):
        if request.path.startswith("/token"):
            assert request.headers["Authorization"] == requests.auth._basic_auth_str("me", "helper-secret")
            tokens.append(f"t{len(gate.requests)}")
            return 200, json.dumps({"access_token": tokens[-1]}).encode()
        if (
            not tokens
            or request.headers["Authorization"] != f"Bearer {tokens[-1]}"
            or len(gate.requests) - int(tokens[-1][1:]) > 3
        ):
            return (
                401,
                b"",
                {"WWW-Authenticate": f'Bearer realm="{gate.url}/token",service="s",scope="repository:x:pull,push"'},
            )
        return forward(request, registry, gate.address)

    released.write(
        "../bin/docker-credential-ours",
        '#!/bin/sh\nread -r host\necho \'{"Username":"me","Secret":"helper-secret"}\'\n',
    ).chmod(0o755)
    released.write("../home/.docker/config.json", '{"credsStore": "ours"}')
    with Web(respond) as gate:
        released.at(PATH=tmp_path / "bin").ok("publish", "--repository", gate.address)
    assert len(tokens) > 1


def test_a_base_image_that_is_not_the_pinned_one_is_refused(built):
    with Web(lambda _: (200, b"{}")) as liar:
        built.append("schedforge.toml", f'[image]\nbase = "{liar.address}/base@sha256:{"0" * 64}"\n')
        built.fails(1, *RELEASE, saying="has another digest")
