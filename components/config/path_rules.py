"""Rules that keep a user's files out of the paths that a reset deletes. See rules.py for `intact`."""

from collections.abc import Iterator

from .control_plane import Component, Etcd
from .host_paths import is_deleted_by_reset, is_slipways, lasts
from .models import API_FILES, ENCRYPTION_FILE, ClusterConfig
from .problems import Intact, Problem, show

_DELETED = "is deleted when the node is removed or the cluster is destroyed"
#: The flags that name a file which the component writes.
_LOG_FLAGS = ("audit-log-path", "log-outputs")


def _volumes(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    """A component may read what Kubernetes keeps, such as its CA, and use a socket in /run."""
    for key, component in config.components.items():
        if isinstance(component, Etcd):
            continue
        for name, volume in sorted(component.extra_volumes.items()):
            path = volume.host_path
            if volume.read_only and path.rstrip("/") == API_FILES:
                continue
            if is_slipways(path) or (not volume.read_only and is_deleted_by_reset(path)):
                text = f"{show(path)} {_DELETED}. Move it, for example under /etc/kubernetes/files or /var/log/audit."
                yield Problem((key, "extraVolumes", name, "hostPath"), text)


def _flags(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for key, component in config.components.items():
        for flag, values in sorted(component.extra_args.items()):
            named = [part for value in values for part in value.split(",") if part.startswith("/")]
            for path in named:
                on_host = component.on_host(path) if isinstance(component, Component) else path
                if is_slipways(on_host) and on_host != ENCRYPTION_FILE:
                    text = (
                        f"{show(on_host)} {_DELETED}. Move it, for example under /etc/kubernetes/files, and mount it."
                    )
                    yield Problem((key, "extraArgs", flag), text)
                elif flag in _LOG_FLAGS and not lasts(on_host):
                    text = f"{show(on_host)} would not outlive a reboot or a `destroy`. Use one under /var/log/audit."
                    yield Problem((key, "extraArgs", flag), text)


def _node_manifests(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, entry in sorted(config.manifests.items()):
        if entry.node_path and is_deleted_by_reset(entry.node_path):
            text = f"{show(entry.node_path)} {_DELETED}. Move it, for example under /srv/manifests."
            yield Problem(("manifests", name, "nodePath"), text)


PATH_RULES = (_volumes, _flags, _node_manifests)
