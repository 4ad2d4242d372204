import shutil
import tarfile

import pytest

from tests.support import releases
from tests.support.workspace import NATIVE, REPOSITORY


@pytest.mark.real
def test_the_runtime_dockerfile_gives_the_same_files(released, engine):
    releases.assert_image_runs(released, engine, "localhost/kube-scheduler:v1.37.2", "v1.37.2")
    shutil.copy(REPOSITORY / "Dockerfiles/runtime.Dockerfile", released / "release/Dockerfile")
    assert "error" not in str(
        list(
            engine.api.build(str(released / "release"), tag="by-docker", rm=True, buildargs={"TARGETARCH": NATIVE[6:]})
        )
    )

    def contents(image):
        container = engine.api.create_container(image, network_disabled=True)
        exported = released.write("../export.tar", b"".join(engine.api.export(container)))
        engine.api.remove_container(container)
        settings = engine.api.inspect_image(image)["Config"]
        with tarfile.open(exported) as tar:
            found = {entry.name: (entry.mode, tar.extractfile(entry).read()) for entry in tar if entry.isfile()}
        return found, [settings[name] for name in ("User", "Env", "Entrypoint")]

    assert contents("by-docker") == contents("localhost/kube-scheduler:v1.37.2")
