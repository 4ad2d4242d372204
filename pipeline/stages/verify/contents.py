"""Whether a release's provenance, binaries, SBOMs and images agree with each other and with its inputs."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from pipeline.artifacts import checksums, dist, release
from pipeline.artifacts.bundle import Bundle
from pipeline.building import inspection
from pipeline.core.context import Context
from pipeline.core.digests import Listing, differences, hash_file
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import counted, listed, read_bytes
from pipeline.go import buildinfo
from pipeline.oci import image
from pipeline.oci.documents import Config
from pipeline.sbom import claims, components
from pipeline.signing import attestation


def naming(name: str, reason: str) -> str:
    """The reason, with the name of the file that it is about."""
    return reason if name in reason else f"{name}: {reason}"


class Contents:
    def __init__(self, folder: Path, found: Mapping[str, str], inputs: Bundle) -> None:
        """`found` is the hash of each file in `folder`."""
        self._folder = folder
        self._found = found
        self._project = inputs.project
        self._tree = inputs.tree
        self._lock = inputs.tree.lock
        # Whatever is named as a binary is judged as one, whether or not the lock has that program.
        self.binaries = {name: folder / file for name, file in release.binaries_among(found).items()}

    def verdicts(self, context: Context) -> Iterator[Verdict]:
        yield judge("provenance", self._provenance)
        for name, path in self.binaries.items():
            as_locked = inspection.against_lock(path, name, self._tree, path.name)
            yield as_locked
            for document in (release.cyclonedx(name), release.spdx(name)):
                if as_locked.failed:
                    yield Verdict("sbom", "not checked", f"{document} describes a binary that is not as locked")
                else:
                    yield judge("sbom", partial(self._sbom, document, path))
        for program in self._lock.program:
            yield judge("image", partial(self._image, program, context))

    def _provenance(self) -> str:
        name = release.PROVENANCE
        statement = attestation.parse(read_bytes(self._folder / name), name, attestation.PROVENANCE)
        records = (name, checksums.FILE_NAME, *release.SIGNATURES)
        covered = {file: digest for file, digest in self._found.items() if file not in records}
        if changes := differences(statement.hashes, covered):
            raise VerificationError(f"{name} is about other files: {listed(map(str, changes))}")
        parameters = attestation.parameters(statement, name)
        if parameters.inputs != self._tree.inputs:
            raise VerificationError(f"{name} is about other inputs than those in {release.INPUTS}")
        if not attestation.describes(statement, self._lock, self._project.recipe.image.base):
            raise VerificationError(f"{name} names other flags or dependencies than the lock in {release.INPUTS}")
        promised = set(dist.names_of(parameters.platforms, self._lock.program))
        if not self.binaries or promised != self.binaries.keys():
            differing = sorted(promised ^ self.binaries.keys())
            raise VerificationError(f"{name} promises other binaries than there are: {listed(differing) or 'none'}")
        return f"{name} names these files and these inputs"

    def _sbom(self, document: str, binary: Path) -> str:
        data = read_bytes(self._folder / document)
        hashes, purls = claims.claims(data, document)
        if hashes != {self._found[binary.name]}:
            raise VerificationError(f"{document} is about another binary than {binary.name}")
        info = buildinfo.read(binary)
        if claims.settings(data, document) not in ("", " ".join(map("=".join, info.settings.items()))):
            raise VerificationError(f"{document} and {binary.name} disagree on the platform or the flags")
        linked = components.of_binary(info, self._tree, {})
        own = components.purl(info.main_module, "")
        # 0.1.0 left the project's own module out.
        expected = [component for component in linked if component.purl != own or own in purls]
        differing = purls ^ {component.purl for component in expected}
        differing |= claims.entries(data, document) ^ {f"{each.path} {each.version}".strip() for each in expected}
        if differing:
            raise VerificationError(f"{document} and {binary.name} disagree on {listed(sorted(differing), 3)}")
        message = f"{document} lists the {counted(len(expected), 'component')} of its binary"
        return message if expected == linked else f"{message}, apart from the project's own module"

    def _image(self, program: str, context: Context) -> str:
        name, settings = release.image(program), self._project.recipe.image_of(program)
        if name not in self._found:
            raise VerificationError(f"{name} is missing")
        with context.cache.scratch() as scratch:
            try:
                unpacked = image.unpack(self._folder / name, scratch)
                layers = image.top_layers(unpacked, program, settings.path)
                configs = [unpacked.blobs.get(manifest.config, Config) for _, manifest in unpacked.manifests]
            except (InputError, VerificationError) as error:
                raise VerificationError(naming(name, error.reason)) from None
        wanted = self._image_files(program)
        for platform in sorted(wanted.keys() | layers.keys()):
            if changes := differences(wanted.get(platform, {}), layers.get(platform, {})):
                what = listed(map(str, changes))
                raise VerificationError(f"{name} for {platform} does not hold the released files: {what}")
        if unpacked.tag != image.tag_of(self._lock.version_of(program)):
            raise VerificationError(f"{name} has the tag {unpacked.tag!r}, which is not its version")
        if any((config.config or {}).get("User") != settings.user for config in configs):
            raise VerificationError(f"{name} does not run as the recipe's user, {settings.user}")
        message = f"{name} ({unpacked.top.digest}) holds the released binaries"
        if settings.base != "scratch":
            return f"{message}; its base layers were not compared with their registry"
        if any(len(manifest.layers) > 1 for _, manifest in unpacked.manifests):
            raise VerificationError(f"{name} has more layers than its recipe gives it")
        return message

    def _image_files(self, program: str) -> dict[str, Listing]:
        """For each platform, the files that the recipe puts in a program's image."""
        settings = self._project.recipe.image_of(program)
        shared = {image.notices_path(program): self._found.get(release.NOTICES, "")}
        for target, source in settings.files.items():
            shared[target] = hash_file(self._project.file(source))
        shared = {path.lstrip("/"): digest for path, digest in shared.items()}
        wanted = {}
        for name, path in self.binaries.items():
            platform, its_program = dist.split_name(name)
            if its_program == program:
                wanted[platform] = shared | {image.binary_path(program, settings.path): self._found[path.name]}
        return wanted
