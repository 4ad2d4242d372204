import re

import pytest

from pipeline.core.errors import InputError
from pipeline.core.text import decode
from pipeline.project import recipe
from tests.support.workspace import REPOSITORY

PLAIN = 'go = "1.26.8"\nkubernetes = "v1.37.2"\n'
PLUGIN = '[[plugin]]\nname = "A"\npackage = "a.com/a"\n'


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.replace("v1.37", "1.37").encode(),
        PLAIN.replace("v1.37", "V1.37").encode(),
        PLAIN.replace("1.26", "go1.26").encode(),
        b"# ours\n\tkubernetes=' v1.37.2 '\ngo   = '1.26.8'",
    ],
)
def test_the_ways_that_people_save_a_recipe_mean_the_same(data):
    assert recipe.parse(decode(data, "r")) == recipe.parse(PLAIN)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (PLAIN + 'sufix = "a"', 3, "nearest known key is `suffix`"),
        (PLAIN + PLUGIN + PLUGIN.replace("package", "pakage"), 8, "nearest known key is `package`"),
        (PLAIN + PLUGIN + 'suffix = "a"', 6, "move it above"),
        (PLAIN + '[require]\n"a.com/a" = "v1.0.0"\n"a.com/b" = { verison = "v1" }', 5, "`version`"),
        ('kubernetes = "1.37"\ngo = 1.26', 2, 'not a number name a full release, as in go = "1.26.8"'),
        ('go = "1.26"\nkubernetes = "1.37"', 1, "full release"),
        ('go = "1.26.8"\nkubernetes = 1.37', 2, "text in quotes"),
        ('go = "1.26.8"\nkubernetes = "v0.37.2"', 2, "v1.37.2"),
        ('go = "1.26.8"', 1, "`kubernetes` is missing"),
        ("", 1, "`go` is missing"),
        (PLAIN + 'platforms = "linux/amd64"', 3, "must be a list"),
        (PLAIN + 'platforms = ["windows/amd64"]', 3, "linux/s390x"),
        (PLAIN + "<<<<<<< HEAD\n", 3, "merge conflict"),
        (PLAIN + "suffix = \u201ca\u201d", 3, "curly quote"),
        (PLAIN + 'go = "1.26.7"', 3, "not valid TOML"),
        (PLAIN + 'suffix = "a -X b"', 3, "letters, digits"),
        (PLAIN + 'source = "../elsewhere"', 3, "inside the project"),
        (PLAIN + 'tests = ["-exec=sh"]', 3, "pattern"),
        (PLAIN + PLUGIN + PLUGIN, 7, "two plugins are named A"),
        (PLAIN + PLUGIN.replace('"A"', "'A\"), evil(\"'"), 4, "letters and digits"),
        (PLAIN + PLUGIN.replace("a.com/a", "a.com/a b"), 5, "import path"),
        (PLAIN + PLUGIN + 'new = "New()"', 6, "exported function"),
        (PLAIN + PLUGIN.replace("[[plugin]]", "[plugin]"), 3, "[[plugin]]"),
        (PLAIN + '[[program]]\nname = "../x"\npackage = "a.com/a"', 4, "lower-case"),
        (PLAIN + '[[program]]\nname = "kube-scheduler"\npackage = "a.com/a"', 4, "two programs"),
        (PLAIN + '[[accept]]\nid = "GO-1"\nreason = "r"\nuntil = "soon"', 6, "until"),
        (PLAIN + '[folders]\ndist = "../dist"', 4, "inside the project"),
        (PLAIN + '[folders]\nrelease = "."', 4, "inside the project"),
        (PLAIN + '[folders]\nrelease = "dist/release"', 4, "lies in dist/"),
        (PLAIN + '[folders]\ndits = "out"', 4, "nearest known key is `dist`"),
        (PLAIN + '[image]\nbase = "debian:12"', 4, "@sha256"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_line_and_a_hint(text, line, words):
    with pytest.raises(InputError, match=f"^schedforge.toml:{line}: ") as refusal:
        recipe.parse(text)
    assert words in f"{refusal.value.reason} {refusal.value.hint}"


@pytest.mark.parametrize("text", ["a = " + "[" * 100_000, "a." * 100_000 + "a = 1", "a = " + "[" * 99 + "]" * 99])
def test_deep_nesting_is_refused(text):
    with pytest.raises(InputError, match="nested more than"):
        recipe.parse(text)


def test_only_build_keys_reach_the_digest():
    pinned = PLAIN + '[require]\n"a.com/a" = "v1.0.0"\n'
    dressed = (
        PLAIN
        + 'configs = ["c.yaml"]\n[require]\n"a.com/a" = { version = "1.0.0", reason = "why" }\n[image]\nuser = "1"'
    )
    assert recipe.parse(pinned).digest() == recipe.parse(dressed).digest() != recipe.parse(PLAIN).digest()


def test_the_manuals_example_is_a_recipe_that_uses_every_key():
    example = re.search(r"```toml\n(.*?)```", (REPOSITORY / "docs/recipe.md").read_text(), re.DOTALL)[1]
    parsed, defaults = recipe.parse(example), recipe.Recipe("")
    assert [key for key in parsed.__struct_fields__ if getattr(parsed, key) == getattr(defaults, key)] == []
