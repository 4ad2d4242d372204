import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.errors import InputError
from pipeline.project import hunks, unidiff

HEADER = b"--- a/f\n+++ b/f\n"
LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@ e\n"]), max_size=25)


@given(LINES, LINES)
def test_any_diff_turns_the_old_text_into_the_new(old, new):
    if patch := "".join(difflib.unified_diff(old, new, "a/f", "b/f")).encode():
        (diff,) = unidiff.parse(patch, "p")
        assert hunks.apply("".join(old).encode(), diff.hunks) == "".join(new).encode()


def test_a_hunk_may_move_but_its_context_may_not_differ():
    (diff,) = unidiff.parse(HEADER + b"@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n", "p")
    assert hunks.apply(b"x\ny\na\nb\nc\n", diff.hunks) == b"x\ny\na\nB\nc\n"
    assert hunks.apply(b"A\nb\nc\n", diff.hunks) is None


def test_plain_diffs_may_follow_one_another():
    one = b"--- a/%b\n+++ b/%b\n@@ -1 +1 @@\n-a\n+b\n"
    assert [diff.path for diff in unidiff.parse(one % (b"f", b"f") + one % (b"g", b"g"), "p")] == ["f", "g"]


def test_a_missing_final_newline_is_kept():
    (diff,) = unidiff.parse(HEADER + b"@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n", "p")
    assert hunks.apply(b"a\n", diff.hunks) == b"b"


@pytest.mark.parametrize(
    "save",
    [
        lambda patch: patch.replace(b"\n", b"\r\n"),
        lambda patch: patch.decode().encode("utf-8-sig"),
        lambda patch: patch.decode().encode("utf-16"),
        lambda patch: patch.replace(b"\n \n", b"\n\n"),
        lambda patch: patch.rstrip(),
        lambda patch: patch.replace(b"\n", b"\r"),
    ],
)
def test_the_ways_that_editors_save_a_patch_mean_the_same(save):
    patch = HEADER + b"@@ -1,3 +1,3 @@\n a\n \n-b\n+c\n"
    assert unidiff.parse(save(patch), "p") == unidiff.parse(patch, "p")


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (b"--- a/../f\n+++ b/../f\n@@ -1 +1 @@\n-a\n+b\n", "outside the tree"),
        (b"--- /etc/f\n+++ /etc/f\n@@ -1 +1 @@\n-a\n+b\n", "outside the tree"),
        (b"diff --git a/f b/f\nnew file mode 120000\n", "symbolic link"),
        (HEADER + b"@@ -1,5 +1,5 @@\n a\n", "fewer lines"),
        (HEADER + b"@@ -1 +1 @@\n-a\n+b\n+c\n", "more lines"),
        (HEADER, "no hunk"),
        (b"hello\n", "no unified diff"),
    ],
)
def test_a_bad_patch_is_refused(patch, cause):
    with pytest.raises(InputError, match=cause):
        unidiff.parse(patch, "p")
