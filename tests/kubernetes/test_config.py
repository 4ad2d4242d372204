import pytest

from pipeline.core.errors import InputError
from pipeline.kubernetes import config


def test_the_users_kubeconfig_is_never_used_and_the_files_faults_stay():
    edited = config.with_our_kubeconfig("clientConnection: {kubeconfig: /prod, qps: 5}\na: 1\na: on\n", "c")
    assert "/prod" not in edited
    assert all(words in edited for words in (config.KUBECONFIG, "qps: 5", "a: 1\na: on"))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: [\n", "m:2: not valid YAML"), ("a: 1", "without apiVersion"), ("[" * 999, "too deep"), (BOMB, "expands")],
)
def test_bad_yaml_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        config.objects(text, "m")
