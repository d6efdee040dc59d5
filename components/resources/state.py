"""Reads the stack's own state, as it was before this run."""

from typing import Any

import pulumi
from google.protobuf import json_format, struct_pb2
from pulumi.runtime import rpc, settings
from pulumi.runtime.proto import resource_pb2

from ..plan.history import History, SavedObject, SavedStep, name_in_cluster


def read_history(cluster: str) -> History:
    """Call it before registering anything of the cluster: during `up`, the engine's answer holds that run's writes.

    The function is built into the engine but not documented; tests/engine/test_state.py fails if it changes. It is
    called without the SDK's `invoke`, which would spend seconds on converting the schemas of CRDs.
    Secrets come back as plain text, and must be wrapped again before they are used.
    """
    arguments = struct_pb2.Struct()
    arguments["stackName"] = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:readStackResourceOutputs", args=arguments)
    monitor: Any = settings.get_monitor()
    steps, objects, cluster_urn = {}, [], None
    for urn, resource in getattr(monitor.Invoke(request), "return")["outputs"].items():
        if resource["type"] == "slipway:index:Cluster" and urn.endswith(f"::{cluster}"):
            cluster_urn = urn
        if not (name := name_in_cluster(urn, cluster)):
            continue
        kind, outputs = resource["type"], resource["outputs"]
        if kind.startswith("command:"):
            steps[name] = SavedStep(**_pick(outputs, "stdin", "stdout", "delete"), is_remote=":remote:" in kind)
        elif kind.startswith("kubernetes:"):
            objects.append(SavedObject(kind, f"{cluster}/{name}", _live(kind, outputs)))
    return History(steps, objects, cluster, cluster_urn)


def _live(kind: str, outputs: Any) -> dict[str, Any]:
    if kind.endswith("helm.sh/v3:Release"):
        release = {"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": _pick(outputs, "name", "namespace")}
        return release | {"resourceNames": {}, "status": {}} | _pick(outputs, "resourceNames", "status", "__inputs")
    live = _pick(outputs, "apiVersion", "kind")
    live["metadata"] = _pick(_opened(outputs["metadata"]), "name", "namespace", "annotations")
    if kind.endswith(":CustomResourceDefinition"):
        versions = [_pick(version, "name") for version in outputs["spec"]["versions"]]
        live |= _pick(outputs, "status") | {"spec": _pick(outputs["spec"], "group", "names") | {"versions": versions}}
    elif kind.endswith(
        (":PersistentVolume", ":PersistentVolumeClaim", ":StatefulSet", ":PodDisruptionBudget", "Patch")
    ):
        live |= _pick(outputs, "spec", "__inputs")
    return live


def _opened(struct: Any) -> Any:
    """The struct, or the one inside if it is a secret."""
    return struct["value"] if rpc._special_sig_key in struct.fields else struct


def _pick(struct: Any, *keys: str) -> dict[str, Any]:
    picked = {key: _revealed(json_format.MessageToDict(struct.fields[key])) for key in keys if key in struct.fields}
    return {key: value for key, value in picked.items() if value is not None}


def _revealed(value: Any) -> Any:
    """With every secret in it unwrapped."""
    if rpc.is_rpc_secret(value):
        return _revealed(value["value"])
    if isinstance(value, dict):
        return {key: _revealed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_revealed(item) for item in value]
    return value
