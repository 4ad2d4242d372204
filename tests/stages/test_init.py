from tests.support import miniature


def test_init_adopts_a_module_and_keeps_its_go_mod(usual):
    usual.write("cmd/controller/main.go", "package main\n\nfunc main() {}\n")
    advice = usual.ok("init", "--go", miniature.GO).err
    assert "audit --fix" in advice
    assert "example.com/usual/cmd/controller" in advice
    usual.ok("lock")
    usual.ok("check")
    assert list(usual.listing("lockfiles")) == ["schedforge.lock"]
    usual.ok("audit", "--fix")
    usual.ok("lock")
    assert not any(module.replace for module in usual.lock.module.values())
    usual.fails(2, "init", saying="already a project")


def test_init_lists_several_schedulers_and_refuses_cgo_by_name(usual):
    usual.write("cmd/second/main.go", usual.read("main.go"))
    usual.write("cmd/second/c.go", 'package main\n\nimport "C"\n')
    usual.fails(2, "init", saying="example.com/usual, example.com/usual/cmd/second")
    usual.fails(2, "init", "--program", "./cmd/second", saying="example.com/usual/cmd/second needs cgo")
    assert not (usual / "schedforge.toml").exists()
