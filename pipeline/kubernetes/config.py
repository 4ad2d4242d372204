"""Kubernetes YAML: manifests, kubeconfigs and scheduler configurations."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import yaml

from pipeline.core import limits
from pipeline.core.errors import InputError
from pipeline.core.text import refuse_merge_markers

DEFAULT = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
KUBECONFIG = "kubeconfig.json"

_STRING, _MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"
_MOST_NODES = 1_000_000


class _Loader(yaml.SafeLoader):
    """As Kubernetes reads YAML: a date, or `=`, is a string."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def kubeconfig(server: str, token: str = "", authority: str = "") -> str:
    """Our own. A scheduler is never given the one that its configuration names, which may be a real cluster's."""
    cluster = {"server": server, "certificate-authority": authority}
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "check",
            "clusters": [{"name": "check", "cluster": cluster}],
            "users": [{"name": "check", "user": {"token": token}}],
            "contexts": [{"name": "check", "context": {"cluster": "check", "user": "check"}}],
        }
    )


@contextlib.contextmanager
def _reading(text: str, name: str) -> Iterator[None]:
    refuse_merge_markers(text, name)
    try:
        _check_size(text, name)
        yield
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or error
        place = f"{name}:{mark.line + 1}" if mark else name
        raise InputError(f"{place}: not valid YAML: {problem}", hint="check its indentation and quotes") from None


def _check_size(text: str, name: str) -> None:
    """Counts nodes as if aliases were expanded, without expanding them."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > limits.NESTING or total > _MOST_NODES:
            raise InputError(f"{name} is nested too deep, or expands too far", hint="check that it is the right file")


def objects(text: str, name: str) -> list[dict[str, Any]]:
    """The Kubernetes objects in a manifest, with each `List` opened."""
    with _reading(text, name):
        documents = [document for document in yaml.load_all(text, _Loader) if document is not None]
    found = []
    for document in documents:
        is_list = isinstance(document, dict) and document.get("kind") == "List"
        items = document.get("items") if is_list else [document]
        for item in items or ():
            match item:
                case {"apiVersion": str(), "kind": str(), "metadata": {"name": str()}}:
                    found.append(item)
                case _:
                    reason = f"{name} holds a document without apiVersion, kind and metadata.name"
                    raise InputError(reason, hint="list only rendered Kubernetes manifests under `manifests`")
    return found


def with_our_kubeconfig(text: str, name: str) -> str:
    """Edits the syntax tree, so that the scheduler still sees each fault of the file, a repeated key included."""
    with _reading(text, name):
        root = yaml.compose(text, _Loader)
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{name} is not a scheduler configuration", hint="it should be a KubeSchedulerConfiguration")
    if not any(key.value == "clientConnection" for key, _ in root.value):
        root.value.append((yaml.ScalarNode(_STRING, "clientConnection"), yaml.MappingNode(_MAPPING, [])))
    for index, (key, connection) in enumerate(root.value):
        if key.value == "clientConnection":
            entries = connection.value if isinstance(connection, yaml.MappingNode) else []
            ours = (yaml.ScalarNode(_STRING, "kubeconfig"), yaml.ScalarNode(_STRING, KUBECONFIG))
            others = [entry for entry in entries if entry[0].value != "kubeconfig"]
            root.value[index] = (key, yaml.MappingNode(_MAPPING, [*others, ours]))
    return str(yaml.serialize(root))


def _profiles(text: str, name: str) -> list[dict[str, Any]]:
    """Leniently: it is for the scheduler to refuse a bad file."""
    with _reading(text, name):
        document = yaml.load(text, _Loader)
    match document:
        case {"profiles": [_, *_] as listed} if all(isinstance(profile, dict) for profile in listed):
            return list(listed)
        case _:
            return [{}]


def profiles(text: str, name: str) -> list[str]:
    return [str(profile.get("schedulerName") or "default-scheduler") for profile in _profiles(text, name)]


def enabled_plugins(text: str, name: str) -> Iterator[str]:
    for profile in _profiles(text, name):
        plugins = profile.get("plugins")
        if not isinstance(plugins, dict):
            continue
        for point in plugins.values():
            match point:
                case {"enabled": [*entries]}:
                    yield from (str(entry.get("name")) for entry in entries if isinstance(entry, dict))
