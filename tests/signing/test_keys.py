import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, utils

from pipeline.signing import keys
from tests.support import releases
from tests.support.needs import need
from tests.support.web import Web
from tests.support.workspace import RELEASE


def test_a_key_from_the_environment_signs_and_a_bad_one_is_never_shown(built, key):
    secret = key.private.read_text()
    built.at(KEY=secret).ok(*RELEASE, "--key", "env://KEY")
    built.ok("verify", "release", "--key", key.public)
    for space, reference in ((built.at(KEY=secret[:120]), "env://KEY"), (built, "env://UNSET"), (built, secret)):
        assert secret.splitlines()[1] not in space.fails(2, *RELEASE, f"--key={reference}").text


@pytest.mark.real
def test_cosigns_encrypted_key_signs_and_cosign_verifies(built):
    need("cosign")
    signer = built.at(COSIGN_PASSWORD="correct horse")
    signer.call("cosign", "generate-key-pair")
    assert (
        "battery"
        not in built.at(COSIGN_PASSWORD="battery")
        .fails(2, *RELEASE, "--key", "cosign.key", saying="password is wrong")
        .text
    )
    signer.ok(*RELEASE, "--key", "cosign.key")
    releases.assert_cosign_accepts(built, built / "cosign.pub")


@pytest.mark.real
def test_a_key_in_a_kms_is_handed_to_cosign(built, key):
    need("cosign")

    def vault(request):
        data = {"keys": {"1": {"public_key": key.public.read_text()}}, "latest_version": 1, "type": "ecdsa-p256"}
        if request.body:
            digest = base64.b64decode(json.loads(request.body)["input"])
            signature = key.key.sign(digest, ec.ECDSA(utils.Prehashed(keys.ECDSA.algorithm)))
            data = {"signature": f"vault:v1:{base64.b64encode(signature).decode()}"}
        return 200, json.dumps({"data": data}).encode()

    with Web(vault) as kms:
        built.at(VAULT_ADDR=kms.url, VAULT_TOKEN="token").ok(*RELEASE, "--key", "hashivault://release")
    built.ok("verify", "release", "--key", key.public)
    built.at(PATH="").fails(3, *RELEASE, "--key", "hashivault://release", saying="needs cosign")
