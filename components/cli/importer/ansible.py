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
    # Only plain files are allowed, because Ansible would run a script or a cloud's plugin.
    "ANSIBLE_INVENTORY_ENABLED": "yaml,ini",
    # Without this, Ansible would print what it had read so far, and exit with 0.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS": "ignore",
    "ANSIBLE_NOCOLOR": "true",
}


@dataclass(frozen=True)
class Inventory:
    file: Path
    #: The hosts of each group and of its children, in the inventory's order.
    groups: dict[str, list[str]]
    #: The variables of each host. Templates are not rendered.
    variables: dict[str, dict[str, Any]]

    def hosts_in(self, group: str) -> list[str]:
        return self.groups.get(group, [])

    def unread_files(self) -> list[str]:
        """Returns the files of variables for groups and hosts that are absent from the inventory, or empty."""
        known = {"group_vars": {name for name, hosts in self.groups.items() if hosts}, "host_vars": {*self.variables}}
        return [
            f"{directory}/{path.name}"
            for directory, names in known.items()
            for path in sorted((self.file.parent / directory).glob("[!.]*"))
            if re.sub(r"\.(ya?ml|json)$", "", path.name) not in names
        ]


def read_inventory(path: Path) -> Inventory:
    file = _file_in(path)
    with tempfile.TemporaryDirectory() as directory:
        written, made = _list(Path(directory), file), Path(directory, "run-time.json")
        groups = {
            name: {"hosts": {host: None for source in sources for host in written.hosts_in(source)}}
            for name, sources in _RUN_TIME_GROUPS.items()
        }
        made.write_text(json.dumps(groups))
        return _list(Path(directory), file, made)


def _file_in(path: Path) -> Path:
    if not path.is_dir():
        if not path.is_file():
            raise InventoryError(f"{path} does not exist. Give the inventory's file, or its directory.")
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


def _list(directory: Path, file: Path, *more: Path) -> Inventory:
    program = shutil.which(
        "ansible-inventory", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    )
    if not program:
        raise InventoryError(
            'Ansible reads the inventory, and is not installed. In the project: pip install ".[import]"'
        )
    (directory / "ansible.cfg").touch()
    environment = {key: value for key, value in os.environ.items() if "ANSIBLE_" not in key or "_VAULT_" in key}
    environment |= _SETTINGS | {
        "ANSIBLE_CONFIG": str(directory / "ansible.cfg"),
        "ANSIBLE_HOME": str(directory),
        "LC_ALL": _UTF8,
    }
    # --playbook-dir is an empty directory, because Ansible also reads group_vars from there.
    command = [
        program,
        "--list",
        "--playbook-dir",
        str(directory),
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


def _cause(stderr: str, file: Path) -> str:
    """Picks the cause from Ansible's errors, without the quoted lines, which may hold a password."""
    plugin = "yaml" if file.suffix in (".yml", ".yaml", ".json") else "ini"
    messages = re.findall(r"(?m)^(?:\[(?:WARNING|ERROR)\]:|ERROR!) +(.*(?:\n(?!\[|ERROR|Origin|$).*)*)", stderr)
    own = [each for each in messages if re.search(rf"with\s+'?{plugin}'?\s+plugin", each)]
    text = (own or messages[-1:] or [stderr[-300:]])[0]
    origin = "".join(re.findall(r"(?m)^Origin: (.*:\d+)$", stderr)[-1:]) or _bad_yaml(file, text)
    text = re.sub(r"^.*?plugin: ", "", " ".join(text.split())).partition(" The offending line")[0]
    return re.sub(r"(?i)(pass\w*=)\S+", r"\1...", text)[:400] + (f" ({origin})" if origin else "")


def _bad_yaml(file: Path, cause: str) -> str:
    """Finds the file and line of a YAML error, which Ansible does not always name."""
    if "YAML" not in cause:
        return ""
    files = sorted(path for path in file.parent.glob("*_vars/**/*") if path.is_file())
    if file.suffix in (".yml", ".yaml"):
        files.insert(0, file)
    for each in files:
        try:
            yaml.compose(each.read_bytes(), yaml.SafeLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            return f"{each}:{mark.line + 1}" if mark else str(each)
    return ""
