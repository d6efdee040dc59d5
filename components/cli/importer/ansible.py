"""The inventory as Ansible reads it, with the groups that Kubespray makes at run time."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from . import InventoryError

#: Kubespray puts the hosts of each of these groups into the one that they are listed under.
_RUN_TIME_GROUPS = {
    "kube_control_plane": ("kube_control_plane", "kube-master"),
    "kube_node": ("kube_node", "kube-node"),
    "calico_rr": ("calico_rr", "calico-rr"),
    "k8s_cluster": ("kube_control_plane", "kube-master", "kube_node", "kube-node", "calico_rr", "calico-rr"),
}
_UTF8 = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_SETTINGS = {
    # Only files that are read: a script or a cloud's plugin would be run.
    "ANSIBLE_INVENTORY_ENABLED": "yaml,ini",
    # Or Ansible would print what it had got so far, and exit with 0.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS": "ignore",
    "ANSIBLE_NOCOLOR": "true",
}


@dataclass(frozen=True)
class Inventory:
    file: Path
    #: With the hosts of their children, in the inventory's order.
    groups: dict[str, list[str]]
    #: By host. Templates are not rendered.
    variables: dict[str, dict[str, Any]]

    def hosts_in(self, group: str) -> list[str]:
        return self.groups.get(group, [])

    def unread_files(self) -> list[str]:
        """Those for a group or a host that the inventory does not have, or that is empty."""
        known = {"group_vars": {name for name, hosts in self.groups.items() if hosts}, "host_vars": {*self.variables}}
        return [
            f"{folder}/{path.name}"
            for folder, names in known.items()
            for path in sorted((self.file.parent / folder).glob("[!.]*"))
            if re.sub(r"\.(ya?ml|json)$", "", path.name) not in names
        ]


def read_inventory(path: Path) -> Inventory:
    file = _file_in(path)
    with tempfile.TemporaryDirectory() as folder:
        written, made = _list(Path(folder), file), Path(folder, "run-time.json")
        groups = {
            name: {"hosts": {host: None for source in sources for host in written.hosts_in(source)}}
            for name, sources in _RUN_TIME_GROUPS.items()
        }
        made.write_text(json.dumps(groups))
        return _list(Path(folder), file, made)


def _file_in(path: Path) -> Path:
    if not path.is_dir():
        if not path.is_file():
            raise InventoryError(f"{path} does not exist. Give the inventory's file, or its folder.")
        return path
    files = sorted(each for each in path.glob("[!.]*") if each.is_file())
    found = [
        each
        for each in files
        if each.suffix in (".ini", ".cfg", ".yml", ".yaml") or each.name in ("hosts", "inventory")
    ]
    found = [each for each in found if each.name != "ansible.cfg"]
    if len(found) != 1:
        has = ", ".join(each.name for each in found) or "no inventory"
        raise InventoryError(f"{path} has {has}. Name the file that you give to ansible-playbook.")
    return found[0]


def _list(folder: Path, file: Path, *more: Path) -> Inventory:
    program = shutil.which(
        "ansible-inventory", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    )
    if not program:
        raise InventoryError(
            'Ansible reads the inventory, and is not installed. In the project: pip install ".[import]"'
        )
    (folder / "ansible.cfg").touch()
    environment = {key: value for key, value in os.environ.items() if "ANSIBLE_" not in key or "_VAULT_" in key}
    environment |= _SETTINGS | {
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_HOME": str(folder),
        "LC_ALL": _UTF8,
    }
    # In the folder, since Ansible also takes group_vars from where it runs.
    command = [
        program,
        "--list",
        "--playbook-dir",
        str(folder),
        *(f"--inventory={each.absolute()}" for each in (file, *more)),
    ]
    result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise InventoryError(f"Ansible cannot read {file}: {_cause(result.stderr, file)}")
    listed = json.loads(result.stdout)
    groups = {name: list(dict.fromkeys(_hosts(listed, name))) for name in listed if name != "_meta"}
    return Inventory(file, groups, {host: listed["_meta"]["hostvars"].get(host, {}) for host in groups["all"]})


def _hosts(listed: dict[str, Any], group: str) -> list[str]:
    entry = listed.get(group, {})
    return [*entry.get("hosts", []), *(host for child in entry.get("children", []) for host in _hosts(listed, child))]


def _cause(said: str, file: Path) -> str:
    """Each plugin has its say, and then quotes the lines around the fault, which may hold a password."""
    plugin = "yaml" if file.suffix in (".yml", ".yaml", ".json") else "ini"
    messages = re.findall(r"(?m)^(?:\[(?:WARNING|ERROR)\]:|ERROR!) +(.*(?:\n(?!\[|ERROR|Origin|$).*)*)", said)
    own = [each for each in messages if re.search(rf"with\s+'?{plugin}'?\s+plugin", each)]
    text = (own or messages[-1:] or [said[-300:]])[0]
    origin = "".join(re.findall(r"(?m)^Origin: (.*:\d+)$", said)[-1:]) or _bad_yaml(file, text)
    text = re.sub(r"^.*?plugin: ", "", " ".join(text.split())).partition(" The offending line")[0]
    return re.sub(r"(?i)(pass\w*=)\S+", r"\1...", text)[:400] + (f" ({origin})" if origin else "")


def _bad_yaml(file: Path, cause: str) -> str:
    """Ansible does not always say which file it was."""
    files = [file] * (file.suffix in (".yml", ".yaml")) + sorted(file.parent.glob("*_vars/**/*"))
    for each in (each for each in files if each.is_file() and "YAML" in cause):
        try:
            yaml.compose(each.read_bytes(), yaml.SafeLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            return f"{each}:{mark.line + 1}" if mark else str(each)
    return ""
