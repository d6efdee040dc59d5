"""From the surveys of all hosts to the stack file that describes them, and to all that is refused."""

from collections.abc import Mapping
from tomllib import TOMLDecodeError
from urllib.parse import urlsplit

import yaml

from ... import catalog
from ...config.taints import CONTROL_PLANE_TAINT
from ..wording import listed
from . import control_plane, networks, nodes
from .description import Description
from .survey import Survey

_WHOLE = "Slipway takes a whole cluster, and changes its members only afterwards."


def describe(surveys: Mapping[str, Survey], first: str) -> Description:
    """The description has no settings if the hosts cannot be read as one cluster."""
    found = Description(surveys, first)
    try:
        _require_running_hosts(found)
        if not found.refusals:
            _members(found)
            _versions(found)
            networks.describe(found)
            control_plane.describe(found)
            nodes.describe(found)
    except (yaml.YAMLError, TOMLDecodeError, LookupError, TypeError, ValueError) as error:
        found.settings.clear()
        cause = " ".join(str(error).split())[:200]
        remedy = "Compare the static pods and the configs of the kubelet and containerd with kubeadm's own."
        found.refuse("nodes", f"a host has a file that cannot be read ({type(error).__name__}: {cause}). {remedy}")
    return found


def _require_running_hosts(found: Description) -> None:
    found.refuse_hosts(lambda survey: not survey, f"is in no cluster of another tool. {_WHOLE} Leave it out for now.")
    found.refuse_hosts(
        lambda survey: survey.has_node_object and not survey.text("kubelet.config"),
        "runs no kubelet with a config file. Start it, or take the node out with the old tool.",
    )
    found.refuse_hosts(
        lambda survey: bool(survey) and not survey.has_node_object and not survey.runs_etcd,
        "has etcd's data, and its service does not run. Start it.",
    )
    if found.first and not (found.first.nodes and found.first.members):
        remedy = "Name a control plane on which `kubectl get nodes` works, and whose etcd answers."
        found.refuse("firstControlPlane", f"{found.first_name} tells nothing of the cluster. {remedy}")


def _members(found: Description) -> None:
    first = found.first
    is_stacked = all(survey.runs_etcd == survey.is_control_plane for survey in found.surveys.values())
    for name, survey in sorted(found.surveys.items()):
        live = first.nodes.get(survey.node_name) if survey.has_node_object else None
        role = "control-plane" if survey.is_control_plane else "worker" if survey.has_node_object else "etcd"
        ips = live.ips if live else [survey.etcd_ip]
        found.put(("nodes", name, "role"), role)
        found.put(("nodes", name, "ip"), ips[0] if len(ips) == 1 else ips)
        if not is_stacked and role != "etcd" and (survey.runs_etcd or survey.is_control_plane):
            found.put(("nodes", name, "etcd"), survey.runs_etcd)
        if survey.has_node_object and (live is None or survey.text("ca") != first.text("ca")):
            found.refuse(("nodes", name), f"is not in the cluster of {found.first_name}. Leave it out.")
        elif survey.has_node_object and survey.node_name != name:
            found.refuse(("nodes", name), f"is the Node {survey.node_name}, and a name cannot change. Use that one.")
        if live and survey.is_control_plane:
            found.put(("nodes", name, "schedulable"), CONTROL_PLANE_TAINT not in live.taints)
        advertised = {survey.etcd_ip, *survey.flags_of("kube-apiserver").get("advertise-address", [])} - {""}
        if live and advertised - {*ips[:1]}:
            text = f"is a Node at {ips[0]}, and its etcd or API server is at {min(advertised - {ips[0]})}"
            found.refuse(("nodes", name), f"{text}. Slipway has one address for all. Change that with the old tool.")
    _require_all_and_healthy(found)


def _require_all_and_healthy(found: Description) -> None:
    first, surveys = found.first, found.surveys.values()
    lacking = sorted(first.nodes.keys() - {survey.node_name for survey in surveys if survey.has_node_object})
    ips = {survey.etcd_ip for survey in surveys if survey.runs_etcd}
    lacking += [f"the member of etcd at {member.ip}" for member in first.members if member.ip not in ips]
    if lacking:
        found.refuse("nodes", f"lacks {listed(lacking)}. {_WHOLE} Add each, or take it out with the old tool.")
    found.refuse_hosts(
        lambda survey: survey.runs_etcd and survey.etcd_ip not in {member.ip for member in first.members},
        "runs an etcd that is no member of this cluster's. Stop it, and move its data away.",
    )
    down = [name for name, node in first.nodes.items() if not node.is_ready]
    down += [f"etcd at {member.ip}" for member in first.members if member.is_learner or not member.is_healthy]
    if down:
        found.refuse("nodes", f"{listed(down)}: is not healthy, so no restart is safe. Fix that first.")
    for member in first.members:
        if member.client_url and (urlsplit(member.client_url).port, urlsplit(member.peer_url).port) != (2379, 2380):
            found.refuse("etcd", f"has other ports than 2379 and 2380 at {member.ip}. Change them with the old tool.")


def _versions(found: Description) -> None:
    versions = {survey.version_of("kubelet") for survey in found.surveys.values() if survey.has_node_object}
    for survey in found.where(lambda survey: survey.is_control_plane).values():
        versions.add(survey.pod("kube-apiserver")["containers"][0]["image"].rpartition(":v")[2])
    version = found.first.version_of("kubelet")
    found.put("kubernetesVersion", version)
    if len(versions) > 1:
        found.refuse("kubernetesVersion", f"the nodes run {', '.join(sorted(versions))}. Finish that upgrade first.")
    # The next upgrade would then skip a minor of etcd.
    if catalog.numbers(version) >= (1, 36) and any(each.version.startswith("3.5.") for each in found.first.members):
        found.refuse("etcd", f"is 3.5, which is too old for Kubernetes {version}. Upgrade it to 3.6 first.")
