"""A proxy's passing failure is retried or reported as the proxy's. It never shortens go.mod, or blames the recipe."""

import pytest

from tests.support import miniature

FAULTS = {
    "503": lambda body: (503, b"try later"),
    "429": lambda body: (429, b""),
    "403": lambda body: (403, b""),
    "dropped": lambda body: None,
    "cut short": lambda body: (200, body[: len(body) // 2], {"Content-Length": len(body), "Connection": "close"}),
}


@pytest.fixture
def tool(app, upstream):
    """Only a package that is not built imports `mid`, so nothing but go.mod shows whether its imports were followed."""
    source = 'package mid\n\nimport _ "example.com/lib"\nimport _ "example.com/unlisted"\n'
    upstream.publish("example.com/mid", "v1.0.0", {"mid.go": source}, go_mod="require example.com/lib v1.0.0\n")
    upstream.publish("example.com/unlisted", "v1.0.0", miniature.library("", "unlisted"))
    app.append("go.mod", "require example.com/mid v1.0.0\n")
    app.write("tool/tool.go", 'package tool\n\nimport _ "example.com/mid"\n')
    return app


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "resource",
    ["mid/@v/v1.0.0.zip", "lib/@v/v1.0.0.zip", "lib/@v/v1.0.0.mod", "unlisted/@v/list", "unlisted/@v/v1.0.0.zip"],
)
def test_a_lasting_failure_is_the_proxys_and_nothing_is_written(tool, upstream, resource, fault):
    upstream.overrides[resource] = FAULTS[fault](upstream.files[f"/example.com/{resource}"])
    before = tool.listing()
    tool.fails(3, "lock", saying="module proxy")
    assert tool.listing() == before


@pytest.mark.parametrize("resource", ["lib/@v/v1.0.0.zip", "unlisted/@v/list"])
def test_one_failure_is_overcome(tool, upstream, resource):
    def once(_):
        upstream.overrides = {}
        return 503, b""

    upstream.overrides[resource] = once
    tool.ok("lock")
    assert tool.lock.module.keys() == {"example.com/mid", "example.com/lib", "example.com/unlisted"}


@pytest.mark.parametrize(("resource", "code"), [("lib/@v/v1.0.0.mod", 3), ("unlisted/@v/list", 2)])
def test_a_login_page_in_the_place_of_an_answer_does_not_shorten_go_mod(tool, upstream, resource, code):
    upstream.overrides[resource] = (200, b"<html>Log in</html>")
    tool.fails(code, "lock", saying="schedforge doctor")


def test_a_proxy_that_is_down_does_not_matter_if_the_next_one_answers(tool, upstream):
    tool.at(GOPROXY=f"http://127.0.0.1:1|{upstream.url}").ok("lock")
    assert "example.com/unlisted" in tool.lock.module


def test_no_proxy_is_needed_for_what_the_module_cache_has(tool):
    tool.ok("lock")
    assert "nothing changed" in tool.at(GOPROXY="http://127.0.0.1:1").ok("lock").err


def test_a_failure_while_looking_for_a_packages_module_does_not_blame_the_recipe(app, upstream):
    app.append("schedforge.toml", '[[program]]\nname = "x"\npackage = "example.com/tools/cmd/x"\nversion = "v1.0.0"\n')
    upstream.overrides["tools/@v/v1.0.0.info"] = (503, b"")
    app.fails(3, "lock", saying="503")
