"""The inventory as Ansible reads it, with the groups that Kubespray makes at run time."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import InventoryError, files

#: Kubespray puts the hosts of each of these groups into the one that they are listed under.
RUN_TIME_GROUPS = {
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
    #: The paths as the user gave them, for messages.
    name: str
    #: The hosts of each group and of its children, in the inventory's order.
    groups: dict[str, list[str]]
    #: The variables of each host. Templates are not rendered.
    variables: dict[str, dict[str, Any]]
    #: The entries of group_vars and host_vars that are for no node and no bastion.
    unread: list[Path] = field(default_factory=list)

    def hosts_in(self, group: str) -> list[str]:
        return self.groups.get(group, [])


def read_inventory(paths: list[Path]) -> Inventory:
    """Ansible reads a copy, which lacks the variables of other hosts. Those may be encrypted, or broken."""
    with tempfile.TemporaryDirectory() as directory:
        copy = _Copy(_program(), Path(directory), ", ".join(map(str, paths)))
        sources = [source for number, path in enumerate(paths) for source in copy.add_sources(path, str(number))]
        made = Path(directory, "run-time.json")
        made.write_text(json.dumps(_run_time_groups(copy.read(sources))))
        bare = copy.read([*sources, made])
        unread = [entry for number, path in enumerate(paths) for entry in copy.add_variables(path, str(number), bare)]
        has_variables = any(each.is_symlink() for each in copy.originals)
        return replace(copy.read([*sources, made]) if has_variables else bare, unread=list(dict.fromkeys(unread)))


def _run_time_groups(written: Inventory) -> dict[str, Any]:
    return {
        name: {"hosts": {host: None for source in sources for host in written.hosts_in(source)}}
        for name, sources in RUN_TIME_GROUPS.items()
    }


def _program() -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    program = shutil.which("ansible-inventory", path=path)
    if not program:
        raise InventoryError("Ansible reads the inventory, and is not installed. Run: pipx install ansible-core")
    return program


@dataclass
class _Copy:
    program: str
    directory: Path
    name: str
    #: By each copy or link, the user's own path.
    originals: dict[Path, Path] = field(default_factory=dict)

    def add_sources(self, path: Path, part: str) -> list[Path]:
        if not path.exists():
            raise InventoryError(f"{path} does not exist. Give the inventory's files, or its directory.")
        found = list(files.sources_in(path)) if path.is_dir() else [path]
        if not found:
            raise InventoryError(f"{path} has no file that lists hosts. Name the files of the inventory.")
        (self.directory / part).mkdir()
        copies = [self.directory / part / f"{number}-{file.name}" for number, file in enumerate(found)]
        for copy, file in zip(copies, found, strict=True):
            copy.write_bytes(files.read_source(file))
            self.originals[copy] = file
        self._refuse_rivals(path, copies)
        return copies

    def add_variables(self, path: Path, part: str, bare: Inventory) -> Iterator[Path]:
        """Links the variables that a node or the bastion gets, and yields the other entries."""
        wanted = {*bare.hosts_in("kube_control_plane"), *bare.hosts_in("kube_node"), *bare.hosts_in("bastion")}
        wanted |= {"bastion"} & bare.variables.keys()
        for kind in files.VARIABLES:
            (self.directory / part / kind).mkdir()
            for entry in sorted(((path if path.is_dir() else path.parent) / kind).glob("[!.]*")):
                owner = files.owner_of(entry)
                hosts = bare.hosts_in(owner) if kind == "group_vars" else [owner]
                if wanted.isdisjoint(hosts):
                    yield entry
                    continue
                for file in files.files_of(entry):
                    files.check_variables(file, len(hosts))
                link = self.directory / part / kind / entry.name
                link.symlink_to(entry.absolute())
                self.originals[link] = entry

    def read(self, sources: list[Path]) -> Inventory:
        (self.directory / "ansible.cfg").touch()
        environment = {key: value for key, value in os.environ.items() if "ANSIBLE_" not in key or "_VAULT_" in key}
        environment |= _SETTINGS | {
            "ANSIBLE_CONFIG": str(self.directory / "ansible.cfg"),
            "ANSIBLE_HOME": str(self.directory),
            "LC_ALL": _UTF8,
        }
        # Ansible also reads group_vars from --playbook-dir, so that is a directory which has none.
        command = [self.program, "--list", f"--playbook-dir={self.directory}", *(f"-i{each}" for each in sources)]
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode:
            raise InventoryError(self._explain(result.stderr))
        listed = json.loads(result.stdout)
        groups = {name: list(dict.fromkeys(_hosts(listed, name))) for name in listed if name != "_meta"}
        return Inventory(self.name, groups, {host: listed["_meta"]["hostvars"].get(host, {}) for host in groups["all"]})

    def _refuse_rivals(self, directory: Path, copies: list[Path]) -> None:
        """Ansible would merge two inventories that lie side by side, such as Kubespray's sample and the real one."""
        naming = [each for each in copies if re.search(rb"kube_control_plane|kube-master", each.read_bytes())]
        whole = [str(self.originals[each]) for each in naming if len(naming) > 1 and self._has_control_planes(each)]
        if len(whole) > 1:
            cause = f"has more than one inventory: {', '.join(whole)}"
            raise InventoryError(f"{directory} {cause}. Name the file that you use, or each file that belongs to it.")

    def _has_control_planes(self, source: Path) -> bool:
        try:
            return bool(_run_time_groups(self.read([source]))["kube_control_plane"]["hosts"])
        except InventoryError:
            # It may name groups of the other files.
            return False

    def _explain(self, stderr: str) -> str:
        if re.search(r"(?i)vault (secret|password)|decrypt", stderr):
            paths = [file for each in self.originals.values() for file in files.files_of(each)]
            encrypted = ", ".join(str(file) for file in paths if files.is_encrypted(file))
            remedy = "Set ANSIBLE_VAULT_PASSWORD_FILE to a file that holds the right password."
            return f"Ansible Vault cannot decrypt {encrypted or self.name}. {remedy}"
        failed = re.findall(r"Completely failed to parse inventory source (\S+)", " ".join(stderr.split()))
        file = self.originals.get(Path(failed[-1])) if failed else None
        cause = _cause(stderr, "yaml" if file and file.suffix in files.YAML_SUFFIXES else "ini")
        for copy, original in self.originals.items():
            cause = cause.replace(str(copy), str(original))
        remedy = "Fix that, or name only the inventory's own files."
        return f"Ansible cannot read {file or self.name}: {cause[:400].rstrip('.')}. {remedy}"


def _hosts(listed: dict[str, Any], group: str) -> list[str]:
    entry = listed.get(group, {})
    return [*entry.get("hosts", []), *(host for child in entry.get("children", []) for host in _hosts(listed, child))]


def _cause(stderr: str, plugin: str) -> str:
    """Picks the cause from Ansible's errors, without the quoted lines, which may hold a password."""
    messages = re.findall(r"(?m)^(?:\[(?:WARNING|ERROR)\]:|ERROR!) +(.*(?:\n(?!\[|ERROR|Origin|$).*)*)", stderr)
    own = [each for each in messages if re.search(rf"with\s+'?{plugin}'?\s+plugin", each)]
    text = (own or messages[-1:] or [stderr[-300:]])[0]
    origin = "".join(re.findall(r"(?m)^Origin: (.*:\d+)$", stderr)[-1:])
    text = re.sub(r"^.*?plugin: ", "", " ".join(text.split())).partition(" The offending line")[0]
    return re.sub(r"(?i)(pass\w*=)\S+", r"\1...", text) + (f" ({origin})" if origin else "")
