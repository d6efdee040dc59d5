"""Hosts as nodes: their roles, addresses and logins."""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from ...config import ConfigError
from ...config.private_key import is_encrypted, read_private_key
from . import InventoryError
from .ansible import RUN_TIME_GROUPS, Inventory
from .draft import Draft
from .forms import flag, items, number, text, texts

#: Ansible's names for each of Slipway's keys. Ansible prefers the first.
_LOGIN = {
    "address": ("ansible_ssh_host", "ansible_host"),
    "port": ("ansible_ssh_port", "ansible_port"),
    "user": ("ansible_ssh_user", "ansible_user"),
    "privateKeyFile": ("ansible_ssh_private_key_file", "ansible_private_key_file"),
}
_PASSWORDS = {
    "sshPassword": ("ansible_ssh_password", "ansible_ssh_pass", "ansible_password"),
    "sudoPassword": ("ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"),
}
_GROUPS = ("kube_control_plane", "kube_node", "etcd")


def hosts_of(inventory: Inventory) -> list[str]:
    """Checks all hosts, and returns the control planes and the workers."""
    # Kubespray's own sample has a group `bastion` whose host has that name too.
    shared = sorted((inventory.variables.keys() & inventory.groups) - {"bastion"})
    mistaken = [name for name in shared if name not in inventory.hosts_in(name) or name in RUN_TIME_GROUPS]
    if mistaken:
        cause = f"has a host named {mistaken[0]}, which is also a group"
        raise InventoryError(f"{inventory.name} {cause}. A section that lists groups must be named [NAME:children].")
    if not inventory.hosts_in("kube_control_plane"):
        raise InventoryError(f"{inventory.name} has no host in kube_control_plane or kube-master. Add one.")
    hosts = list(dict.fromkeys(host for group in _GROUPS for host in inventory.hosts_in(group)))
    for name in (*_LOGIN["address"], "ip"):
        empty = [host for host in hosts if inventory.variables[host].get(name) == ""]
        if empty:
            raise InventoryError(f"{inventory.name}: {name} is empty for {', '.join(empty)}. Fill in the addresses.")
    if len(set(map(node_name, hosts))) < len(hosts):
        raise InventoryError(f"{inventory.name} has hosts whose names differ only in case or punctuation. Rename one.")
    in_kubernetes = {*inventory.hosts_in("kube_control_plane"), *inventory.hosts_in("kube_node")}
    return [host for host in hosts if host in in_kubernetes]


def node_name(host: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", host.lower())


def map_nodes(draft: Draft, families: list[int]) -> None:
    control_planes, workers, members = (set(draft.inventory.hosts_in(group)) for group in _GROUPS)
    draft.put("firstControlPlane", node_name(draft.all_hosts[0]), "the first of kube_control_plane")
    for host in draft.all_hosts:
        node = ("nodes", node_name(host))
        role = "control-plane" if host in control_planes else "worker" if host in workers else "etcd"
        draft.put((*node, "role"), role, "the groups")
        if members and members != control_planes and role != "etcd" and (host in members or host in control_planes):
            draft.put((*node, "etcd"), host in members, "the groups")
        name, address = _login(draft, host, "address")
        draft.put((*node, "address"), str(address or host), name or "the host's name")
        _map_ips(draft, host, str(address or host), families)
        draft.leave_open_if_unreadable((*node, "address"), *_LOGIN["address"], host=host)
        draft.leave_open_if_unreadable((*node, "ip"), "ip", "ip6", host=host)
        if host in control_planes and host in workers:
            draft.put((*node, "schedulable"), True, "the groups")
        if role != "etcd":
            _map_node_object(draft, host)
        if node[1] != host:
            draft.decide(f"{host}: is not a valid name for a Node, and has become {node[1]}.")
    _map_logins(draft)
    _map_bastion(draft)
    _report_other_hosts(draft)


def _map_node_object(draft: Draft, host: str) -> None:
    node = ("nodes", node_name(host))
    draft.put_entries((*node, "labels"), draft.of_host(host, "node_labels", texts) or {}, "node_labels")
    taints = draft.of_host(host, "node_taints", _taints)
    if taints:
        draft.put((*node, "taints"), taints, "node_taints")


def _taints(given: Any) -> list[str]:
    """Drops the control plane's taint, which follows from `schedulable`."""
    taints = [each.replace("=:", ":") for each in items(given)]
    return [each for each in taints if not each.startswith("node-role.kubernetes.io/control-plane")]


def _map_ips(draft: Draft, host: str, address: str, families: list[int]) -> None:
    ips = []
    for family in families:
        name = "ip" if family == 4 else "ip6"
        ip, access = draft.of_host(host, name, text), draft.of_host(host, f"access_{name}", text)
        if ip and access and access != ip:
            draft.decide(f"access_{name} of {host}: is {access}, and nodes reach each other only at their ip, {ip}.")
        elif access:
            draft.skip(f"access_{name}", "the same as the node's ip")
        ips.append(ip or access or (address if name == "ip" else None))
    known = [ip for ip in ips if ip]
    if known and known != [address]:
        draft.put(("nodes", node_name(host), "ip"), known[0] if len(known) == 1 else known, "ip")
    elif draft.inventory.variables[host].get("ip"):
        draft.skip("ip", "the same as the node's address")


def _login(draft: Draft, host: str, key: str) -> tuple[str | None, Any]:
    found = [(name, draft.of_host(host, name, number if key == "port" else text)) for name in _LOGIN[key]]
    name, value = next((each for each in found if each[1]), (None, None))
    if key == "privateKeyFile" and value:
        value = _key_file(draft, str(name), value, host)
    return name, value


def _key_file(draft: Draft, name: str, given: str, host: str) -> str | None:
    file = given if given.startswith("~") else str(Path(given).absolute())
    try:
        if is_encrypted(read_private_key(file)):
            draft.secrets.append("sshPrivateKeyPassword" if host in draft.all_hosts else "bastionPrivateKeyPassword")
    except ConfigError:
        draft.decide(
            f"{name}: {file} is not a key that can be read here. Set ssh.privateKeyFile, or use the SSH agent."
        )
        return None
    return file


def _map_logins(draft: Draft) -> None:
    """The most common value of a setting that all hosts have goes under `ssh`. Others go under their nodes."""
    for key in ("port", "user", "privateKeyFile"):
        found = {host: _login(draft, host, key) for host in draft.all_hosts}
        counted = Counter(value for _, value in found.values())
        common, count = counted.most_common(1)[0]
        if None in counted or (count == 1 and len(found) > 1):
            common = None
        for host, (name, value) in found.items():
            own = ("nodes", node_name(host), *(() if key == "port" else ("ssh",)), key)
            if value is not None:
                draft.put(("ssh", key) if value == common else own, value, str(name))
        if key == "user" and None in counted:
            draft.decide(
                "ansible_user: is not set for every node, and Slipway logs in as root. Set ssh.user for another."
            )
    for secret, names in _PASSWORDS.items():
        draft.seen.update(names)
        given = {host: [draft.inventory.variables[host].get(name) for name in names] for host in draft.all_hosts}
        having = [host for host, values in given.items() if any(values)]
        is_common = all(values == given[draft.all_hosts[0]] for values in given.values())
        if having and is_common:
            draft.secrets.append(secret)
            continue
        for host in having:
            draft.secrets.append("--path " + shlex.quote(f'nodeSecrets["{node_name(host)}"].{secret}'))
    _report_connection(draft)


def _report_connection(draft: Draft) -> None:
    usual = {
        "ansible_connection": lambda value: value in ("ssh", "smart", "paramiko"),
        "ansible_become_method": lambda value: value == "sudo",
        "ansible_become_user": lambda value: value == "root",
        "ansible_become": lambda value: flag(value) is not None,
    }
    for name, is_usual in usual.items():
        answers = {draft.of_host(host, name, is_usual) for host in draft.all_hosts} - {None}
        if False in answers:
            draft.decide(f"{name}: has no equivalent. Slipway logs in with SSH, and becomes root with sudo.")
        elif answers:
            draft.skip(name, "what Slipway does anyway")


def _map_bastion(draft: Draft) -> None:
    jumps = _jump_hosts(draft)
    targets = set(jumps.values())
    bastions = draft.inventory.hosts_in("bastion")
    if bastions:
        _map_bastion_host(draft, bastions[0])
    elif "bastion" in draft.inventory.variables:
        _map_bastion_host(draft, "bastion")
    elif len(targets) > 1:
        draft.decide("ProxyJump: names several jump hosts, and Slipway has one. Set ssh.bastion.")
    elif targets:
        _map_proxy_jump(draft, targets.pop())
        for host in draft.all_hosts:
            if host not in jumps:
                draft.put(("nodes", node_name(host), "ssh", "useBastion"), False, "ProxyJump")


def _jump_hosts(draft: Draft) -> dict[str, str]:
    """Returns the ProxyJump of each host that has one, and reports all other SSH options."""
    jumps = {}
    for name in ("ansible_ssh_common_args", "ansible_ssh_extra_args"):
        for host in draft.all_hosts:
            options = draft.of_host(host, name, text) or ""
            jump = re.search(r"(?:-J ?|ProxyJump[= ])['\"]?([^\s,'\"]+)(?![^\s'\"])", options)
            if jump:
                jumps[host] = jump[1]
            other_options = re.sub(r"-o ?['\"]?(HostKeyAlias|ProxyJump)[= ]\S+|-J ?\S+|\s", "", options)
            is_chain_of_jumps = "," in options and not jump
            if other_options or is_chain_of_jumps:
                remedy = "For a jump host set ssh.bastion; see docs/hosts.md."
                draft.decide(f"{name}: Slipway takes no SSH options. {remedy}")
            elif options and not jump:
                draft.skip(name, "host keys are pinned for each node")
    return jumps


def _map_bastion_host(draft: Draft, host: str) -> None:
    draft.put("ssh.bastion.address", host, "the bastion")
    for key in _LOGIN:
        _, value = _login(draft, host, key)
        if value:
            draft.put(("ssh", "bastion", key), value, "the bastion")
    if any(draft.inventory.variables[host].get(name) for name in _PASSWORDS["sshPassword"]):
        draft.secrets.append("bastionPassword")


def _map_proxy_jump(draft: Draft, target: str) -> None:
    """`target` is `[USER@]HOST[:PORT]`."""
    parts = re.fullmatch(r"(?:(.+)@)?(.+?)(?::(\d+))?", target)
    assert parts
    for key, value in (("address", parts[2].strip("[]")), ("user", parts[1]), ("port", int(parts[3] or 0))):
        if value:
            draft.put(("ssh", "bastion", key), value, "ProxyJump")


def _report_other_hosts(draft: Draft) -> None:
    inventory = draft.inventory
    if not inventory.hosts_in("etcd"):
        draft.decide("etcd: the group has no host, so the control planes run etcd. Add `role: etcd` for others.")
    placed = {*draft.all_hosts, *inventory.hosts_in("bastion"), "bastion"}
    idle = [host for host in inventory.variables if host not in placed]
    if idle:
        draft.decide(f"{', '.join(idle)}: in none of kube_control_plane, kube_node and etcd, and so left out.")
    for file in inventory.unread:
        draft.decide(f"{file}: is for no node, so it was not read.")
