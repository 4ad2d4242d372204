"""A seeded differential test: our binary prints what that of `go build` prints, or both refuse."""

import itertools
from random import Random

import pytest

from tests.support import miniature
from tests.support.modules import Module
from tests.support.workspace import APP

QUICK, FURTHER = range(12), range(12, 150)
GO_MOD = "require example.com/far v1.0.0\nrequire example.com/near v0.0.0\nreplace example.com/near => ./near\n"
_CALLS = itertools.count()


def printed_by_go(space, tags):
    """None if Go refuses. Its cache misses an edit to an included file, so each call has a flag of its own."""
    binary = space / "../theirs"
    flags = (f"-asmflags=example.com/...=-D=CALL_{next(_CALLS)}", f"-tags=selinux,notest,grpcnotrace,{','.join(tags)}")
    built = space.at(CGO_ENABLED=0).call("go", "build", "-mod=mod", *flags, "-o", binary, check=False)
    return None if built.code else space.call(binary).err


def printed_by_ours(space):
    space.ok("build")
    return space.call(space / APP).err


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.acceptance) for seed in FURTHER)])
def test_we_build_what_go_builds_before_and_after_each_kind_of_file_is_edited(app, upstream, seed):
    random = Random(seed)
    own = Module("example.com/app", random, may_link=True)
    near, far = Module("example.com/near", random), Module("example.com/far", random)
    packages = [module.add_package(f"pkg/p{number}") for module in (own, near, far) for number in range(2)]
    tags = random.choice([[], ["extra"]])
    miniature.write_app(app, miniature.importing(*packages), GO_MOD)
    app.append("schedforge.toml", f"tags = {tags}\n")
    app.write("near/go.mod", "module example.com/near\n\ngo 1.26.0\n")
    own.write(app)
    near.write(app, "near")
    upstream.publish(far.path, "v1.0.0", far.files)

    app.ok("lock")
    before = printed_by_go(app, tags)
    if before is None:
        app.fails(2, "build", saying="`go build` refuses")
        return
    assert printed_by_ours(app) == before

    # Code and data are edited apart, so that seeing one does not hide missing the other.
    for folder, module in ((".", own), ("near", near)):
        for name, text in module.files.items():
            if name.endswith(".go") == (seed % 2 == 0):
                app.write(f"{folder}/{name}", text.replace("1111", "2222"))
        after = printed_by_go(app, tags)
        if module is near and after != before:
            app.fails(1, "build", saying="./near, which replaces example.com/near, has changed")
        if module is near:
            app.ok("lock")
        assert printed_by_ours(app) == after
        before = after
