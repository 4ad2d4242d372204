"""What users stored with an earlier release. These files are never locked again."""

from pipeline.project.freshness import require_fresh
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from tests.support.workspace import REPOSITORY


def test_a_project_of_format_1_is_fresh_and_has_the_same_inputs():
    locked = require_fresh(Project.read(REPOSITORY / "tests/formats/1"))
    tree = Tree(locked.lock, locked.project.module, locked.compiled, {})
    assert tree.inputs == "sha256:e79e97943a4957480402421a883293c6a80a7f2ebc16937146bb5a28865d322f"
