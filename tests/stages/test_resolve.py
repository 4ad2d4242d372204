import json

import pytest

from pipeline.go.command import json_stream
from tests.support.needs import need

MODULE = "example.com/Team/tool"
TAGGED, UNTAGGED = "aaaa1111" * 5, "bbbb2222" * 5


@pytest.fixture
def pseudo(upstream):
    for version in ("v1.2.0", "v1.2.10", "v1.3.0-rc.1", "v1.4.0-rc.1", "v1.2.11"):
        upstream.publish(MODULE, version)
    upstream.publish(MODULE, "v1.3.0", go_mod="retract v1.2.11\n", commit=TAGGED)
    return upstream.commit(MODULE, UNTAGGED, after="v1.3.0", names=["main"])


def test_every_kind_of_query_gets_gos_answer(space, upstream, pseudo):
    need("go")
    upstream.commit("example.com/untagged", UNTAGGED)
    for version in ("v1.0.0", "v2.0.0+incompatible"):
        upstream.publish("example.com/old", version)
    queries = ["v1.2.0", "v1.2", "v1", "latest", "main", UNTAGGED, UNTAGGED[:7], TAGGED[:12], pseudo]
    questions = [*(f"{MODULE}@{query}" for query in queries), "example.com/untagged@latest", "example.com/old@latest"]
    oracle = [next(json_stream(space.call("go", "list", "-m", "-json", question).out)) for question in questions]
    ours = space.at(PATH="").ok("resolve", *questions).out.splitlines()
    assert ours == [f"{answer['Path']} {answer['Version']}" for answer in oracle]
    assert ours[7] == f"{MODULE} v1.3.0"


def test_json_gives_the_time_and_the_commit(space, pseudo):
    expected = {
        "module": MODULE,
        "query": "main",
        "version": pseudo,
        "time": "2026-07-01T08:00:00Z",
        "commit": UNTAGGED,
    }
    assert space.ok("resolve", "--json", f"{MODULE}@main").json == [expected]


@pytest.mark.parametrize(
    ("query", "lie", "cause"),
    [
        ("main", {"Time": "2026-07-02T08:00:00Z"}, "its time is not"),
        ("main", {"Origin": {"Hash": TAGGED}}, "its hash is not"),
        ("cccc333", {}, "another commit"),
    ],
)
def test_an_answer_that_disagrees_with_itself_or_the_query_is_refused(space, upstream, pseudo, query, lie, cause):
    upstream.overrides[f"{query}.info"] = (200, json.dumps({"Version": pseudo} | lie).encode())
    space.fails(1, "resolve", f"{MODULE}@{query}", saying=cause)


@pytest.mark.parametrize("argument", [MODULE, f"{MODULE}@v7.1", f"{MODULE}@feature/x", "not a module@latest"])
def test_a_bad_question_is_refused(space, pseudo, argument):
    space.fails(2, "resolve", argument, saying="hint")


def test_a_branch_named_like_a_commit_resolves_as_go_resolves_it(space, upstream):
    need("go")
    upstream.commit(MODULE, UNTAGGED, names=["20260101"])
    result = space.ok("resolve", f"{MODULE}@20260101")
    assert result.out == space.call("go", "list", "-m", f"{MODULE}@20260101").out
    assert f"is taken for a branch or a tag: its commit is {UNTAGGED}" in result.err


def test_a_whole_hash_is_never_taken_for_a_branch(space, upstream):
    upstream.commit(MODULE, UNTAGGED, names=[TAGGED])
    space.fails(1, "resolve", f"{MODULE}@{TAGGED}", saying="another commit")
