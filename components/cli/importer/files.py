"""The files of an inventory: which of them list hosts, which hold variables, and whether Ansible can read each."""

import codecs
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from ...config.stack_yaml import YamlError, descendants, expanded_size
from . import InventoryError

VARIABLES = ("group_vars", "host_vars")
YAML_SUFFIXES = (".yml", ".yaml", ".json")
#: Kubespray keeps other things in the last three.
_OTHER_DIRECTORIES = (*VARIABLES, "vars_plugins", "artifacts", "credentials", "patches")
_LISTS_HOSTS = re.compile(rb"(?m)^\W{0,3}(\[[-\w:]+\]|all:)\s*$|\bansible_(ssh_)?host\b")
_RANGE = re.compile(rb"\[(\d{1,30}):(\d{1,30})(?::\d+)?\]")
_MAX_HOSTS_IN_A_RANGE = 10_000
#: Ansible writes out each alias, for each host.
_MAX_ALIASED_VALUES = 200_000


def sources_in(directory: Path) -> Iterator[Path]:
    """Yields the files that list hosts, in Ansible's order."""
    for path in sorted(directory.glob("[!.]*")):
        if path.is_dir():
            if path.name not in _OTHER_DIRECTORIES and not path.is_symlink():
                # A subdirectory may as well hold manifests.
                yield from (each for each in sources_in(path) if _LISTS_HOSTS.search(_bytes_of(each)))
        elif path.is_file() and _is_a_source(path):
            yield path


def _is_a_source(path: Path) -> bool:
    if path.suffix in (".ini", ".cfg", ".yml", ".yaml") or path.name in ("hosts", "inventory"):
        return path.name != "ansible.cfg"
    if path.suffix == ".json":
        return path.stem in ("hosts", "inventory")
    content = _bytes_of(path)
    if content.startswith(b"#!"):
        # Ansible calls an inventory script with this flag.
        return os.access(path, os.X_OK) and b"--list" in content
    return not path.suffix and bool(_LISTS_HOSTS.search(content))


def read_source(path: Path) -> bytes:
    """Returns the content with no byte order mark, which Ansible would take for a part of the first name."""
    content = _bytes_of(path).removeprefix(codecs.BOM_UTF8)
    _refuse_utf_16(path, content)
    if content.startswith(b"#!") or re.search(rb"(?m)^plugin: ", content):
        remedy = f"Save its hosts with `ansible-inventory -i {path} --list --yaml`, and import that file."
        raise InventoryError(f"{path} is a script or asks a plugin for its hosts, and the import runs none. {remedy}")
    for word in re.findall(rb"(?m)^[ \t]*([^\s#;]+)", content):
        if math.prod(int(last) - int(first) + 1 for first, last in _RANGE.findall(word)) > _MAX_HOSTS_IN_A_RANGE:
            cause = f"has a range of more than {_MAX_HOSTS_IN_A_RANGE:,} hosts, which is the limit"
            raise InventoryError(f"{path} {cause}. Make it smaller.")
    if path.suffix in YAML_SUFFIXES or re.search(rb"(?m)^all:", content):
        _check_yaml(path, content, hosts=1)
    return content


def owner_of(entry: Path) -> str:
    """Returns the group or host that an entry of group_vars or host_vars is for."""
    return entry.stem if entry.suffix in YAML_SUFFIXES else entry.name


def files_of(entry: Path) -> list[Path]:
    """Returns the files that Ansible reads for such an entry."""
    if not entry.is_dir():
        return [entry]
    paths = [each for each in sorted(entry.glob("[!.]*")) if not each.name.endswith("~")]
    return [file for each in paths if each.suffix in ("", *YAML_SUFFIXES) for file in files_of(each)]


def check_variables(path: Path, hosts: int) -> None:
    content = _bytes_of(path)
    _refuse_utf_16(path, content)
    _check_yaml(path, content, hosts)


def is_encrypted(path: Path) -> bool:
    return _bytes_of(path).startswith(b"$ANSIBLE_VAULT")


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InventoryError(f"{path} cannot be read ({error.strerror}). Fix that, or move it away.") from None


def _refuse_utf_16(path: Path, content: bytes) -> None:
    if b"\0" in content:
        raise InventoryError(f"{path} is saved as UTF-16, or is not text. Save it as UTF-8.")


def _check_yaml(path: Path, content: bytes, hosts: int) -> None:
    """Ansible does not always name the file or the line. No message quotes the line, which may hold a password."""
    try:
        top = yaml.compose(content, yaml.SafeLoader)
        aliased = expanded_size(top) - len(list(descendants(top))) if top else 0
    except yaml.MarkedYAMLError as error:
        # Ansible first tries JSON, which may have tabs.
        if content.lstrip().startswith(b"{"):
            return
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InventoryError(f"{path}, line {line}: is not valid YAML. Fix that line.") from None
    except yaml.reader.ReaderError:
        raise InventoryError(f"{path} is not UTF-8, or has a control character. Save it as UTF-8.") from None
    except YamlError as error:
        raise InventoryError(f"{path}, line {error.line}: {error}") from None
    except RecursionError:
        raise InventoryError(f"{path} is nested too deeply to be read. Make it flatter.") from None
    if aliased * hosts > _MAX_ALIASED_VALUES:
        cause = f"has aliases that give its hosts more than {_MAX_ALIASED_VALUES:,} values, which is the limit"
        raise InventoryError(f"{path} {cause}. Use fewer aliases.")
