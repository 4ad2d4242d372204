import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.errors import InputError
from pipeline.go import gofile, gosum, modedit, modfile
from tests.support.needs import need
from tests.support.workspace import CASES


def as_go_prints_it(module):
    def pair(path, version):
        return {"Path": path, "Version": version}

    return without_empties(
        {
            "Module": {"Path": module.module, "Deprecated": module.deprecated},
            "Go": module.go,
            "Toolchain": module.toolchain,
            "GoDebug": [{"Key": key, "Value": value} for key, value in module.godebug.items()],
            "Require": [pair(r.path, r.version) | {"Indirect": r.indirect} for r in module.requires],
            "Exclude": [pair(r.path, r.version) for r in module.excludes],
            "Replace": [
                {"Old": pair(r.old, r.old_version), "New": pair(r.new, r.new_version)} for r in module.replaces
            ],
            "Retract": [{"Low": r.low, "High": r.high, "Rationale": r.rationale} for r in module.retracts],
            "Tool": [{"Path": path} for path in module.tools],
            "Ignore": [{"Path": path} for path in module.ignores],
        }
    )


def without_empties(value):
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := without_empties(item))}
    return list(map(without_empties, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("answer", sorted(CASES.glob("gomod/*.json")), ids=lambda path: path.stem)
def test_a_go_mod_means_what_go_says(answer):
    assert as_go_prints_it(modfile.read(answer.with_suffix(".mod"))) == without_empties(json.loads(answer.read_text()))


@pytest.mark.parametrize("answer", sorted(CASES.glob("gomod/*.err")), ids=lambda path: path.stem)
def test_a_bad_go_mod_is_refused_at_the_line_that_go_names(answer):
    line = re.match(r"line (\d+)", answer.read_text())[1]
    with pytest.raises(InputError, match=rf"\.mod:{line}: "):
        modfile.read(answer.with_suffix(".mod"))


@st.composite
def go_mods(draw):
    def one(*choices):
        return draw(st.sampled_from(choices))

    def statement(verb, n):
        path = one(f"a.com/m{n}", f'"a.com/M{n}"', f"gopkg.in/m{n}.v1", f"a.com/m{n}", f"a.com/m{n}/v2")
        version = one("v1.2.3", "v1.0.0-rc.1", "v1.2", '"v1.0.0"', "v1.0.0+meta", "v1.1.0", "v2.0.0+incompatible")
        target = one("../x", '"./a b"', "b.com/f v1.0.0", "b.com/f v0.1", "b.com/f")
        words = {"replace": f"{path} {one('', version)} => {target}", "retract": one("v1.0.0", f"[v1.{n}.0, v1.9.0]")}
        return words.get(verb, f"{path}{one(' ', '  ', chr(9))}{version}") + comment()

    def comment():
        return one("", "", " // indirect", "// indirect; why", " // a note", " //")

    lines = [one("module a.com/main", "// Deprecated: gone\nmodule a.com/main"), one("go 1.26", "go 1.26.0", "")]
    for n in range(draw(st.integers(0, 4))):
        verb = one("require", "exclude", "replace", "retract")
        block = [f"{verb} ({comment()}", one("", "// above"), statement(verb, 2 * n), statement(verb, 2 * n + 1), ")"]
        lines += [one("", "// before"), *one([f"{verb} {statement(verb, 2 * n)}"], block, block, block[:-1])]
    return one("\n", "\r\n").join(lines) + one("", "\n")


@settings(max_examples=200)
@given(go_mods())
def test_go_reads_random_go_mods_as_we_do(tmp_path_factory, text):
    need("go")
    (path := tmp_path_factory.getbasetemp() / "random.mod").write_bytes(text.encode())
    oracle = subprocess.run(["go", "mod", "edit", "-json", path], capture_output=True, check=False)
    try:
        ours = as_go_prints_it(modfile.read(path))
    except InputError:
        ours = None
    theirs = None if oracle.returncode else without_empties(json.loads(oracle.stdout))

    def unordered(module):  # go sorts blocks as it prints
        return module and {
            key: sorted(map(str, value)) if isinstance(value, list) else value for key, value in module.items()
        }

    assert unordered(ours) == unordered(theirs)


def test_only_meaning_reaches_the_digest():
    plain = modfile.parse("module a.com/m\ngo 1.26.0\nrequire a.com/x v1.0.0\nrequire a.com/y v1.0.0\n")
    dressed = "// hi\r\nmodule a.com/m\r\nrequire (\r\n a.com/y v1.0.0 // indirect\r\n a.com/x v1.0.0\r\n)\r\ngo 1.26.0"
    assert (
        modfile.parse(dressed).digest() == plain.digest() != modfile.parse(dressed.replace("x v1.0", "x v1.1")).digest()
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_keep_comments_order_and_line_ends(newline):
    before = "module a.com/m\n\nrequire (\n\ta.com/z v1.0.0 // v1.0.0 is old\n)\n\n"
    before += "replace (\n\ta.com/z => a.com/z v1.1.0 // why\n)\n"
    after = (
        "module a.com/m\n\nrequire (\n\ta.com/z v1.1.0 // v1.0.0 is old\n\ta.com/b v0.1.0 // indirect\n)\n\n\t// why\n"
    )
    text = modedit.drop_lines(before.replace("\n", newline), {8}, keep_comments=True)
    text = modedit.set_requirements(text, {"a.com/z": "v1.1.0", "a.com/b": "v0.1.0"}, indirect=["a.com/b"])
    assert text == after.replace("\n", newline)


@pytest.mark.parametrize("text", ["a v1 h1:short", "a v1", f"a v1 h1:{'A' * 43}=\na v1 h1:{'B' * 43}=", "<<<<<<< HEAD"])
def test_a_damaged_go_sum_is_refused_with_its_line(text):
    with pytest.raises(InputError, match=r"go\.sum:\d"):
        gosum.parse(text)


def test_imports_are_read_past_comments_aliases_and_groups():
    source = b'/* import "no" */ package p // import "no"\nimport "a"; import x `b`\n'
    source += b'import (\n _ "c" // )\n . "d"\n)\nvar s = `import "no"`'
    assert gofile.parse(source).imports == ("a", "b", "c", "d")
    assert gofile.parse(b'//go:build ignore\n\npackage main\nimport "a"') is None
