"""An image that was rewritten with care: its digests, the checksums and the provenance all agree with it."""

import json
import tarfile

import pytest

from pipeline.artifacts import release
from pipeline.core.digests import sha256
from tests.support.releases import IMAGE, regenerate


class Layout:
    """A released image of one platform, open for editing."""

    def __init__(self, space):
        self._space = space
        with tarfile.open(space / "release" / IMAGE) as tar:
            self.files = {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}
        self.top = json.loads(self.files["index.json"])
        self.index = self._get(self.top["manifests"][0])
        self.manifest = self._get(self.index["manifests"][0])
        self.config = self._get(self.manifest["config"])
        self.for_docker = {}

    def _get(self, descriptor):
        return json.loads(self.files[path_of(descriptor)])

    def _put(self, descriptor, document):
        data = json.dumps(document).encode()
        descriptor.update(digest=f"sha256:{sha256(data)}", size=len(data))
        self.files[path_of(descriptor)] = data

    def save(self):
        self._put(self.manifest["config"], self.config)
        self._put(self.index["manifests"][0], self.manifest)
        self._put(self.top["manifests"][0], self.index)
        listed = {"Config": path_of(self.manifest["config"]), "Layers": list(map(path_of, self.manifest["layers"]))}
        self.files["manifest.json"] = json.dumps([listed | self.for_docker]).encode()
        self.files["index.json"] = json.dumps(self.top).encode()
        with tarfile.open(self._space / "release" / IMAGE, "w") as tar:
            for name, content in self.files.items():
                tar.add(self._space.write(f"../layout/{name}", content), name)
        regenerate(self._space, provenance=True)


def path_of(descriptor):
    return f"blobs/{descriptor['digest'].replace(':', '/')}"


def retag(image):
    image.top["manifests"][0]["annotations"]["org.opencontainers.image.ref.name"] = "latest"


def test_an_image_that_is_written_again_unchanged_passes(released):
    Layout(released).save()
    assert IMAGE in released.ok("verify", "release").lines("ok           image")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda image: image.top["manifests"].append(image.top["manifests"][0]), "exactly one image"),
        (lambda image: image.for_docker.update(Layers=[]), "describe different images"),
        (lambda image: image.config.update(architecture="riscv64"), "does not agree with its manifest"),
        (lambda image: image.config["rootfs"]["diff_ids"].clear(), "does not agree with its manifest"),
        (lambda image: image.config["config"].update(Entrypoint=["/bin/sh"]), "the entry point"),
        (lambda image: image.config["config"].update(User="1"), "does not run as the recipe's user"),
        (lambda image: image.manifest["layers"].append(image.manifest["layers"][0]), "more layers"),
        (lambda image: image.files.pop(path_of(image.manifest["layers"][0])), "missing or altered"),
        (retag, "has the tag 'latest'"),
    ],
)
def test_an_image_that_is_not_the_recipes_fails(released, change, words):
    image = Layout(released)
    change(image)
    image.save()
    assert words in released.fails(1, "verify", "release").lines("failed       image")


def test_an_image_under_another_tag_is_not_published(released):
    image = Layout(released)
    retag(image)
    image.save()
    released.fails(1, "publish", "--repository", "127.0.0.1:1", saying="has the tag 'latest'")


def test_an_image_that_holds_another_file_than_the_released_one_fails(released):
    released.append(f"release/{release.NOTICES}", "more")
    regenerate(released, provenance=True)
    assert "does not hold the released files" in released.fails(1, "verify", "release").lines("failed       image")
