"""What a user meant by an unknown key: a misspelt one, one in the wrong place, or another tool's name for one."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from .component_fields import KUBE_PROXY, KUBELET, Shape
from .models import SECRETS, ClusterConfig
from .problems import KeyPath, dotted
from .schema import bare, fields, fields_at

#: By key, what kubeadm, Ansible, Helm and other installers call it.
_OTHER_NAMES = {
    "address": "host hostname ansibleHost publicIp fqdn",
    "ip": "nodeIp privateIp internalIp privateAddress internalAddress",
    "user": "username login ansibleUser",
    "privateKeyFile": "key keyFile keyPath privateKey identityFile",
    "bastion": "jumpHost proxyJump",
    "podSubnet": "podCidr podCidrs clusterCidr podNetworkCidr",
    "serviceSubnet": "serviceCidr serviceCidrs serviceClusterIpRange",
    "dnsDomain": "domain clusterDomain",
    "cni": "plugin networkPlugin",
    "kubernetesVersion": "version k8sVersion kubeVersion",
    "network": "networking",
    "apiEndpoint": "controlPlaneEndpoint",
    "extraSans": "sans certSans",
    "extraArgs": "args flags",
    "extraEnv": "env",
    "extraVolumes": "volumes mounts",
    "repository": "repo url",
    "folder": "directory dir path",
    "keep": "retention",
}
_RAW_FIELDS = {"kubelet": KUBELET, "kubeProxy": KUBE_PROXY}
#: Below this likeness, a suggestion misleads more often than it helps.
_SIMILAR = 0.78


def advice_for(path: KeyPath) -> str:
    """Returns the remedy for the unknown key at the end of the path."""
    parent, key = path[:-1], str(path[-1])
    siblings = [*fields_at(parent), *(() if parent else (*SECRETS, "include"))]
    for name in siblings:
        if _is_called(name, key):
            return f"The nearest is {name}."
    if parent and parent[-1] in _RAW_FIELDS:
        places = places_in_shape(key, _RAW_FIELDS[str(parent[-1])])
        if places:
            return f"It belongs at {dotted(parent)}.config.{places[0]}."
    similar = nearest(key, siblings)
    if similar:
        return f"The nearest is {similar}."
    below = [place for name, field in fields_at(parent).items() for place in _places(field.annotation, (name,))]
    elsewhere = [(*parent, *place) for place in below if _is_called(place[-1], key)]
    elsewhere = elsewhere or [place for place in _places(ClusterConfig, ()) if _is_called(place[-1], key)]
    if 0 < len(elsewhere) <= 2:
        return f"It may belong at {' or '.join(map(dotted, elsewhere))}."
    if len(siblings) <= 12:
        return f"The keys here are {', '.join(siblings)}."
    return "docs/configuration.md lists them all."


def nearest(key: str, names: Iterable[str]) -> str | None:
    by_spelling = {_plain(name): name for name in names}
    matches = difflib.get_close_matches(_plain(key), by_spelling, n=1, cutoff=_SIMILAR)
    if not matches:
        # In a short key, two swapped letters are too large a part for difflib.
        matches = [spelling for spelling in by_spelling if sorted(spelling) == sorted(_plain(key))]
    return by_spelling[matches[0]] if matches else None


def places_in_shape(key: str, shape: Shape) -> list[str]:
    """Returns the field of that name, in any case; or else the dotted paths of such fields further down."""
    if not isinstance(shape, dict):
        return []
    same = [name for name in shape if _plain(name) == _plain(key)]
    return same or [f"{name}.{place}" for name, inner in shape.items() for place in places_in_shape(key, inner)]


def _plain(key: str) -> str:
    return re.sub(r"[-_ ]", "", key).lower()


def _is_called(name: str, key: str) -> bool:
    return _plain(key) in map(_plain, [name, *_OTHER_NAMES.get(name, "").split()])


def _places(annotation: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if get_origin(bare(annotation)) is dict:
        yield from _places(get_args(bare(annotation))[-1], (*path, "NAME"))
    for key, field in fields(annotation).items():
        # A pool has the keys of a node, so it would double each suggestion.
        if key == "nodePools":
            continue
        yield (*path, key)
        yield from _places(field.annotation, (*path, key))
