"""Reads the stack's own state, as it was before this run."""

from typing import Any

from google.protobuf import json_format

from ..state import ClusterState, SavedCommand, SavedObject, name_in_cluster
from ..state.reports import TeardownReport
from . import sdk


def read_state(cluster: str) -> ClusterState:
    """Call it before registering anything of the cluster. It holds secrets, which must be wrapped again for use."""
    if sdk.is_mocked():
        return ClusterState({}, [], cluster)
    commands, objects, cluster_urn = {}, [], None
    for urn, resource in sdk.saved_resources().items():
        kind, name = resource["type"], name_in_cluster(urn, cluster)
        if kind == "slipway:index:Cluster" and urn.endswith(f"::{cluster}"):
            cluster_urn = urn
        elif name and kind.startswith("command:"):
            texts = _pick(resource["outputs"], "stdin", "stdout", "delete")
            if name.endswith(f"/{TeardownReport.step}"):
                texts |= _pick(resource["outputs"], "connection")
            commands[name] = SavedCommand(**texts, is_remote=":remote:" in kind)
        elif name and kind.startswith("kubernetes:"):
            objects.append(SavedObject(kind, f"{cluster}/{name}", _live(kind, resource["outputs"])))
    return ClusterState(commands, objects, cluster, cluster_urn)


def _live(kind: str, outputs: Any) -> dict[str, Any]:
    if kind.endswith("helm.sh/v3:Release"):
        release = {"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": _pick(outputs, "name", "namespace")}
        return release | {"resourceNames": {}, "status": {}} | _pick(outputs, "resourceNames", "status", "__inputs")
    live = _pick(outputs, "apiVersion", "kind")
    live["metadata"] = _pick(_opened(outputs["metadata"]), "name", "namespace", "annotations")
    if kind.endswith(":CustomResourceDefinition"):
        versions = [_pick(version, "name") for version in outputs["spec"]["versions"]]
        live |= _pick(outputs, "status") | {"spec": _pick(outputs["spec"], "group", "names") | {"versions": versions}}
    elif kind.endswith(":Job"):
        live["spec"] = _pick(_opened(outputs["spec"]), "ttlSecondsAfterFinished")
    elif kind.endswith(
        (":PersistentVolume", ":PersistentVolumeClaim", ":StatefulSet", ":PodDisruptionBudget", "Patch")
    ):
        live |= _pick(outputs, "spec", "__inputs")
    return live


def _opened(struct: Any) -> Any:
    """Returns the struct, or the one inside if it is a secret."""
    return struct["value"] if sdk.is_secret(struct) else struct


def _pick(struct: Any, *keys: str) -> dict[str, Any]:
    picked = {key: sdk.revealed(json_format.MessageToDict(struct.fields[key])) for key in keys if key in struct.fields}
    return {key: value for key, value in picked.items() if value is not None}
