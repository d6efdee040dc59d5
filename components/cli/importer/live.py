"""slipway import --live. The inventory gives names and logins, and every setting comes from the hosts."""

import getpass
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ... import catalog
from ...config import ConfigError, parse
from ...config.layers import layered
from ...config.models import SECRETS
from ...config.stack_file import StackFile, read_values
from ...config.taints import Taint
from ...documents import for_people
from ...plan.takeover.description import Description
from ...plan.takeover.found import describe
from ...plan.takeover.survey import Survey
from ..stack import CommandError
from ..survey import survey_hosts
from .ansible import Inventory
from .draft import Draft
from .network import map_proxy
from .nodes import hosts_of, map_nodes, node_name
from .pools import make_pools
from .registries import map_registries
from .translate import in_sections

_ALWAYS_KEPT = "The CAs and keys, etcd's data, the nodes' names, labels and taints, and all containers and volumes."
_KUBESPRAYS_RISKS = (
    "Kubespray's user `kube` owns /etc/kubernetes/manifests, and its ClusterRoleBinding kubespray:system:node lets any "
    "node list every Secret. Neither is needed afterwards."
)


@dataclass(frozen=True)
class LiveImport:
    values: dict[str, Any]
    found: Description
    #: Arguments of `pulumi config set --secret`.
    secrets: list[str]
    #: Of the inventory.
    decisions: list[str]

    @property
    def problems(self) -> list[str]:
        refused = self.found.refusals
        try:
            parse(self.values)
        except ConfigError as error:
            refused = refused + [each for each in error.problems if each.path not in {one.path for one in refused}]
        return [str(each) for each in refused]

    def text(self) -> str:
        heading = "# Made from a running cluster. `pulumi up` takes it over; then remove `adopt`, and run `up` again.\n"
        return heading + for_people({"config": {f"slipway:{key}": value for key, value in self.values.items()}})

    def report(self, stack: str | None) -> Iterator[str]:
        risks = [_KUBESPRAYS_RISKS] if "scheduler.config" in self.found.first.items else []
        yield "The hosts were only read. See docs/takeover.md for the next steps."
        sections = {
            "Kept": [_ALWAYS_KEPT, *self.found.kept, *risks],
            "Will differ": self.found.differs,
            "Needs a decision": self.decisions,
        }
        yield from in_sections(sections, self.secrets, stack, {"Refused, until it is fixed": self.problems})


def from_inventory(inventory: Inventory) -> LiveImport:
    draft = Draft(inventory, hosts_of(inventory))
    map_nodes(draft, [4])
    map_proxy(draft)
    map_registries(draft)
    surveys = survey_hosts(_logins(draft.values, draft.secrets), draft.values["nodes"])
    # A Node's name may be its host's, and not the inventory's.
    names = {name: survey.node_name if survey.has_node_object else name for name, survey in surveys.items()}
    draft.values["nodes"] = {names[name]: node for name, node in draft.values["nodes"].items()}
    draft.values["firstControlPlane"] = names[draft.values["firstControlPlane"]]
    found = _described(draft.values, {names[name]: survey for name, survey in surveys.items()})
    draft.values = _with_settings(draft.values, found)
    make_pools(draft)
    return LiveImport(draft.values, found, draft.secrets, list(draft.decisions))


def from_host(login: str, key_file: str | None) -> LiveImport:
    """The other hosts are reached at their addresses in the cluster, with the same login."""
    parts = re.fullmatch(r"(?:([^@]+)@)?(\[.+\]|[^:@]+)(?::([0-9]+))?", login)
    if not parts:
        raise CommandError("--from: is no login. Write it as USER@HOST or USER@HOST:PORT.")
    given = {"user": parts[1], "port": int(parts[3] or 0), "privateKeyFile": key_file}
    values: dict[str, Any] = {"ssh": {key: value for key, value in given.items() if value}}
    address = parts[2].strip("[]")
    values["nodes"] = {"host": {"role": "control-plane", "address": address}}
    first = survey_hosts(_logins(values, []), ["host"])["host"]
    if not first.nodes:
        raise CommandError(f"--from: {address} is no control plane of another tool's cluster, or its API is down.")
    addresses = {name: node.ips[0] for name, node in first.nodes.items() if node.ips}
    addresses |= {node_name(each.name): each.ip for each in first.members if each.ip not in addresses.values()}
    values["nodes"] = {name: {"address": each} for name, each in (addresses | {first.node_name: address}).items()}
    values["firstControlPlane"] = first.node_name
    found = _described(values, survey_hosts(_logins(values, []), values["nodes"]))
    return LiveImport(_with_settings(values, found), found, [], [])


def _logins(values: dict[str, Any], secrets: list[str]) -> StackFile:
    """Returns a stack that has only what a login needs. Its roles and ips are made up, and nothing reads them."""
    nodes = {
        name: {key: node[key] for key in ("address", "port", "ssh") if key in node}
        | {"role": "worker" if number else "control-plane", "ip": f"198.18.{number // 250}.{number % 250 + 1}"}
        for number, (name, node) in enumerate(values["nodes"].items())
    }
    stack = {"kubernetesVersion": catalog.kubernetes_versions()[-1], "ssh": values.get("ssh", {}), "nodes": nodes}
    stack |= {"network": {"podSubnet": "10.0.0.0/10", "cni": "none"}, "timeouts": {"connect": 20}}
    for argument in dict.fromkeys(secrets):
        key = shlex.split(argument)[-1]
        of_node = re.fullmatch(r'nodeSecrets\[(".*")\]\.(\w+)', key)
        if of_node:
            typed = {json.loads(of_node[1]): {of_node[2]: getpass.getpass(f"{key}: ")}}
            stack = layered(stack, {"nodeSecrets": typed})
        elif key in SECRETS and key != "proxyPassword":
            stack[key] = getpass.getpass(f"{key}: ")
    return read_values(stack)


def _described(values: dict[str, Any], surveys: dict[str, Survey]) -> Description:
    found = describe(surveys, values["firstControlPlane"])
    if not found.settings:
        raise CommandError("\n".join(map(str, found.refusals)))
    return found


def _with_settings(logins: dict[str, Any], found: Description) -> dict[str, Any]:
    """Of the inventory's labels and taints, only those stay that the Nodes really have."""
    for name, node in logins["nodes"].items():
        live = found.first.nodes.get(name)
        labels = {k: v for k, v in node.get("labels", {}).items() if live and live.labels.get(k) == v}
        taints = [each for each in node.get("taints", ()) if live and each in map(_as_written, live.taints)]
        kept = {key: node.get(key) for key in ("address", "port", "ssh")} | {"labels": labels, "taints": taints}
        logins["nodes"][name] = {key: value for key, value in kept.items() if value}
    values = layered({"adopt": True, "protect": True}, layered(logins, found.values()))
    for node in values["nodes"].values():
        if node.get("ip") == node["address"]:
            del node["ip"]
    return dict(values)


def _as_written(taint: Taint) -> str:
    return str(taint).replace("=:", ":")
