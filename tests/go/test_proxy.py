import base64
import contextlib
import json
import select
import socket
import threading

import pytest

from pipeline.core.errors import InputError, PipelineError
from pipeline.core.http import Client
from pipeline.go.proxy import NeedsGoError, Proxies, parse_goproxy
from pipeline.testcluster.controlplane import free_ports
from tests.support import miniature, servers
from tests.support.needs import need
from tests.support.upstream import Upstream
from tests.support.web import Web
from tests.support.workspace import CASES

TABLE = json.loads((CASES / "goproxy.json").read_text())
SECRET = "hunter2-proxy-password"


@pytest.mark.parametrize("case", TABLE["cases"], ids=lambda case: f"{case['goproxy']} {list(case['proxies'].values())}")
def test_the_list_is_walked_as_go_walks_it(case, tmp_path):
    asked, paths, setting = [], {}, case["goproxy"]

    def info(name):
        return json.dumps({"Version": TABLE["version"], "Origin": {"Hash": name}}).encode()

    def server(name, behaviour):
        def respond(request):
            asked.append(name)
            paths[name] = request.path
            return (200, b"<html>") if behaviour == "200-html" else (behaviour, info(name), {"Retry-After": "0"})

        return Web(respond)

    with contextlib.ExitStack() as stack:
        for name, behaviour in case["proxies"].items():
            is_server = behaviour == "200-html" or isinstance(behaviour, int)
            address = (
                stack.enter_context(server(name, behaviour)).address if is_server else f"127.0.0.1:{free_ports(1)[0]}"
            )
            if behaviour in ("dir-empty", "dir-has-module"):
                (folder := tmp_path / name / "example.com/!team/plug/@v").mkdir(parents=True)
            if behaviour == "dir-has-module":
                (folder / "v1.2.0.info").write_bytes(info(name))
            for field, value in (("", f"http://{address}"), (".hostport", address), (".dir", tmp_path / name)):
                setting = setting.replace(f"{{{name}{field}}}", str(value))
        served_by, result = None, "bad_setting"
        try:
            proxies, result = Proxies({"GOPROXY": setting}), "fails"
            served_by, result = proxies.info(TABLE["module"], TABLE["version"]).origin.hash, "served"
        except NeedsGoError:
            result = "direct"
        except PipelineError:
            pass
    # Unlike go, we try an overloaded server again.
    assert (result, served_by, list(dict.fromkeys(asked))) == (case["result"], case["served_by"], case["asked"])
    assert paths.get(served_by) == case.get("request_path", paths.get(served_by))


@pytest.mark.parametrize("case", TABLE["schemeless"], ids=lambda case: case["goproxy"])
def test_a_bare_host_gets_https(case):
    assert [entry.location for entry in parse_goproxy(case["goproxy"])] == case["entries"]


def stall(_):
    threading.Event().wait(3)


def drip(request):
    request.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n")
    for _ in range(100):
        request.connection.sendall(b" ")
        threading.Event().wait(0.1)


@pytest.mark.parametrize(
    ("answer", "code", "cause"),
    [
        ((200, b"<!DOCTYPE html><title>Log in</title>"), 3, "web page"),
        ((200, b'{"Version": "v1.'), 3, "malformed"),
        ((200, b"[" * 100_000), 3, "malformed"),
        ((200, b""), 3, "malformed"),
        ((200, b'{"Version": "v1.2.0"}'), 1, "another version"),
        ((200, b'{"Version": "v3.0.0"}'), 1, "not a version which this module can have"),
        ((200, bytes(2_000_000)), 3, "larger than 1 MiB"),
        ((429, b"", {"Retry-After": "3600"}), 3, "wait 3600 s"),
        ((500, b""), 3, "500"),
        ((302, b"", {"Location": "v1.0.0.info"}), 3, "loop"),
        (None, 3, "dropped"),
        (stall, 3, "no answer within 0.5 s"),
        (drip, 3, "too slowly"),
        ((404, b""), 2, "has no example.com/lib"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_named(space, upstream, answer, code, cause):
    upstream.overrides[".info"] = answer
    space.at(SCHEDFORGE_HTTP_TIMEOUT=0.5).fails(code, "resolve", "example.com/lib@v1.0.0", saying=cause)


def test_an_overloaded_proxy_is_asked_again_after_the_pause_it_names(space, upstream, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)

    def once(_):
        upstream.overrides.clear()
        return 429, b"", {"Retry-After": "7"}

    upstream.overrides[".info"] = once
    assert space.ok("resolve", "example.com/lib@v1.0.0").out == "example.com/lib v1.0.0\n"
    assert 7 in pauses


def test_many_queries_share_few_connections(space, upstream):
    upstream.delay = 0.02
    space.ok("resolve", *["example.com/lib@v1.0.0"] * 200)
    assert 1 < len({id(request.connection) for request in upstream.requests}) <= 32


def test_without_goproxy_or_go_it_says_so(space):
    space.at(GOPROXY="", PATH="").fails(3, "resolve", "example.com/lib@latest", saying="GOPROXY is not set")


def test_a_private_name_never_reaches_the_proxy(space, upstream):
    need("go")
    private = space.at(GOPRIVATE="git.example.com", GOVCS="*:off")
    assert "GOVCS" in private.run("resolve", "git.example.com/team/secret.git@main").err  # so it went to go
    private.at(PATH="").fails(3, "resolve", "git.example.com/team/secret.git@main", saying="is private")
    assert upstream.requests == []


def test_a_password_is_not_sent_without_tls():
    with pytest.raises(InputError, match="without TLS") as refusal:
        parse_goproxy(f"http://ci:{SECRET}@127.0.0.1:1")
    assert SECRET not in refusal.value.reason


@pytest.fixture
def company(space, tmp_path):
    """A module proxy behind a private CA and a password, which only an HTTP proxy can reach."""
    tls = servers.certificate(tmp_path)
    with Upstream(tls.context) as secure:
        miniature.publish(secure)
        serve, login = secure.respond, "Basic " + base64.b64encode(f"ci:{SECRET}".encode()).decode()
        secure.respond = lambda request: serve(request) if request.headers["Authorization"] == login else (401, b"")

        def tunnel(request):
            request.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", secure.server_port)) as inner:
                other = {inner: request.connection, request.connection: inner}
                while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
                    other[ready[0]].sendall(data)

        with Web(tunnel) as gate:
            space.write(
                "../home/.netrc", f"machine proxy.test login ci password {SECRET}\ndefault login no password no\n"
            )
            space.write("../home/.config/go/env", "GOPROXY=https://proxy.test\n")
            yield space.at(GOPROXY="", SSL_CERT_FILE=tls.path, HTTPS_PROXY=gate.url), secure


def test_a_companys_settings_reach_our_fetches_and_gos(company):
    need("go")
    space, _ = company
    space.write("schedforge.toml", miniature.RECIPE.replace('"v1.37.2"', '"1.37"'))
    assert SECRET not in space.ok("lock").text + space.read("lockfiles/schedforge.lock")
    assert "proxy.test" not in space.read("lockfiles/schedforge.lock")
    assert {"proxy", "go network"} <= {
        v["check"] for v in space.ok("doctor", "--json").json["verdicts"] if v["status"] == "ok"
    }


@pytest.mark.parametrize(("exempt", "is_direct"), [("localhost,::1, ,10.0.0.0/8", False), (".test", True), ("*", True)])
def test_no_proxy_exempts_only_what_it_names(exempt, is_direct):
    client = Client({"HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": exempt})
    assert (client._proxies_for("https://proxy.test/") == {}) == is_direct


def test_doctor_is_not_fooled_by_a_login_page(space, upstream):
    upstream.overrides[""] = (200, b"<html>Log in</html>")
    result = space.fails(1, "doctor")
    assert "web page" in result.lines("failed")
    assert "go network" not in result.lines("ok")


def test_doctor_names_the_setting_that_is_missing(company):
    space, _ = company
    assert "SSL_CERT_FILE" in space.at(SSL_CERT_FILE="").fails(1, "doctor").out
    assert "401" in space.at(NETRC="/dev/null").fails(1, "doctor").lines("failed")


@pytest.mark.parametrize("arguments", [("resolve", "example.com/lib@latest"), ("lock",), ("doctor",)])
def test_a_refused_password_is_in_no_output(company, arguments):
    space, secure = company
    space.write("schedforge.toml", miniature.RECIPE)
    result = space.at(GOPROXY=f"https://ci:wrong-{SECRET}@{secure.address}").run(*arguments)
    assert result.code
    assert SECRET not in result.text


def test_a_redirect_carries_no_password_and_never_leaves_tls(company, upstream, tmp_path):
    space, secure = company
    with Web(lambda _: (200, b'{"Version": "v1.0.0"}'), secure.socket.context) as elsewhere:
        secure.overrides[".info"] = (302, b"", {"Location": elsewhere.url})
        space.ok("resolve", "example.com/lib@v1.0.0")
        assert elsewhere.requests[0].headers["Authorization"] is None
    secure.overrides[".info"] = (302, b"", {"Location": upstream.url})
    space.fails(3, "resolve", "example.com/lib@v1.0.0", saying="plain HTTP")
