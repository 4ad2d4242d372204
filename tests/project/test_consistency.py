import pytest

LIB = "example.com/lib"


@pytest.mark.parametrize(
    ("change", "subject"),
    [
        (lambda lock: lock["go"].update(version="1.26.99"), "Go"),
        (lambda lock: lock["kubernetes"].update(version="v1.38.0"), "Kubernetes"),
        (lambda lock: lock.pop("kubernetes"), "Kubernetes"),
        (lambda lock: lock["flags"].update(fips="v1.0.0"), "the FIPS 140 module"),
        (lambda lock: lock["source"].update(suffix="other"), "the suffix"),
        (lambda lock: lock["program"].clear(), "the programs"),
        (lambda lock: lock["program"]["kube-scheduler"].update(kind="other"), "the programs"),
        (lambda lock: lock["digests"].pop("generated"), "the programs"),
        (lambda lock: lock.pop("patch"), "the patches"),
        (lambda lock: lock["patch"][0].update(changes=[LIB, "k8s.io/apiserver"]), "the patches"),
        (lambda lock: lock["patch"][0].update(changes=[]), "the patches"),
        (lambda lock: lock["module"].pop(LIB), "the modules"),
        (lambda lock: lock["module"][LIB].update(version="v1.2.0"), "the modules"),
        (lambda lock: lock["module"][LIB].update(h1=lock["module"]["k8s.io/apiserver"]["h1"]), "the modules"),
    ],
)
def test_a_lock_that_was_edited_and_sealed_again_is_held_to_the_recipe_and_the_module(built, change, subject):
    built.write("p.patch", "--- /dev/null\n+++ b/more.go\n@@ -0,0 +1 @@\n+package lib\n")
    built.append("schedforge.toml", f'[[patch]]\nfile = "p.patch"\nmodule = "{LIB}"\n')
    built.ok("lock")
    built.reseal(change)
    built.fails(1, "lock", "--check", saying=f"what the lock says of {subject} is not")
