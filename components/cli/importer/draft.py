"""The stack file while it is being made. It reads the inventory's variables and records what became of each."""

import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...config.layers import layered
from ...config.nesting import MAX_DEPTH
from ...config.problems import KeyPath, dotted
from .ansible import Inventory
from .forms import UnusableError, flag, text

#: The value of a key that only the operator can decide. No key takes it, so preview refuses the file.
UNDECIDED = "TO BE DECIDED"
_REFERENCE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
#: Kubespray's defaults, of the variables that inventories refer to without setting them.
_DEFAULTS: dict[str, Any] = {"cluster_name": "cluster.local", "kube_apiserver_port": 6443}
_SECRET = re.compile(r"(?i)pass(word|wd|phrase)?($|_)|_pwd|secret|token|vault")
#: References to references multiply.
_MAX_REFERENCES = 1000


@dataclass
class Draft:
    inventory: Inventory
    #: The hosts that become control planes and workers, the first control plane first.
    hosts: list[str]
    values: dict[str, Any] = field(default_factory=dict)
    #: Where each key came from.
    origins: dict[KeyPath, str] = field(default_factory=dict)
    not_needed: dict[str, list[str]] = field(default_factory=dict)
    decisions: dict[str, None] = field(default_factory=dict)
    #: Arguments of `pulumi config set --secret`.
    secrets: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    #: The variables that have a value which could not be used, and the hosts on which they have it.
    unreadable: dict[str, set[str]] = field(default_factory=dict)
    #: The keys that are UNDECIDED, each with what the operator must know.
    undecided: dict[KeyPath, str] = field(default_factory=dict)
    _references: int = 0

    @cached_property
    def all_hosts(self) -> list[str]:
        """With the hosts that run only etcd. The cluster's variables do not reach those."""
        return list(dict.fromkeys([*self.hosts, *self.inventory.hosts_in("etcd")]))

    def readers_of(self, name: str) -> list[str]:
        """Returns the hosts on which Kubespray uses the variable."""
        members = self.inventory.hosts_in("etcd")
        return members if members and name.startswith("etcd_") else self.hosts

    def has(self, name: str) -> bool:
        return any(self.inventory.variables[host].get(name) is not None for host in self.readers_of(name))

    def of_host(self, host: str, name: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        """Returns None if the variable is unset or cannot be used. The report then says why."""
        self.seen.add(name)
        self._references = 0
        try:
            value = self._resolve(host, self.inventory.variables[host].get(name), (name,))
            return None if value is None else convert(value)
        except UnusableError as error:
            self.decide(f"{name}: {error}, so it was left out.")
        except (TypeError, ValueError, AttributeError, LookupError):
            self.decide(f"{name}: does not have the form that Kubespray documents, so it was left out.")
        self.unreadable.setdefault(name, set()).add(host)
        return None

    def get(self, name: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        """Returns one value for the whole cluster: that of the first host which has one."""
        values = [self.of_host(host, name, convert) for host in self.readers_of(name)]
        found = [value for value in values if value is not None]
        if found and any(value != found[0] for value in values):
            self.decide(f"{name}: is not the same on all nodes, and Slipway has one value for the cluster.")
        if found and any(value != values[0] for value in found):
            self.unreadable.setdefault(name, set()).update(self.hosts)
        return found[0] if found else None

    def put(self, key: str | KeyPath, value: Any, origin: str) -> None:
        """A mapping merges into one that is there. Any other value takes its place."""
        path, target = tuple(key.split(".")) if isinstance(key, str) else key, self.values
        for part in map(str, path[:-1]):
            if not isinstance(target.get(part), dict):
                target[part] = {}
            target = target[part]
        target[str(path[-1])] = layered(target.get(str(path[-1])), value)
        self.origins[path] = origin

    def leave_open(self, path: KeyPath, origin: str, question: str) -> None:
        self.put(path, UNDECIDED, origin)
        self.undecided[path] = question

    def leave_open_if_unreadable(self, path: KeyPath, *names: str, host: str | None = None) -> bool:
        found = [name for name in names if name in self.unreadable and (not host or host in self.unreadable[name])]
        if found:
            self.leave_open(path, ", ".join(found), f"{found[0]} gives no single value that can be read. Write it.")
        return bool(found)

    def put_entries(self, path: KeyPath, mapping: dict[str, Any], origin: str) -> None:
        """Puts each entry by itself, so that an entry which is refused does not take the others with it."""
        for name, value in mapping.items():
            self.put((*path, str(name)), value, origin)

    def remove(self, path: KeyPath) -> None:
        """Removes the key, and the mappings that this leaves empty."""
        del self.origins[path]
        chain = [self.values]
        for part in path[:-1]:
            inner = chain[-1].get(str(part))
            if not isinstance(inner, dict):
                return
            chain.append(inner)
        for holder, part in zip(reversed(chain), reversed(path), strict=True):
            holder.pop(str(part), None)
            if holder:
                return

    def copy(self, name: str, key: str | KeyPath, convert: Callable[[Any], Any] = lambda value: value) -> bool:
        """Copies a variable to a key. Returns whether the variable had a value."""
        value = self.get(name, convert)
        if value in ("", [], {}):
            self.skip(name, "empty")
        elif value is not None:
            self.put(key, value, name)
            return True
        return False

    def copy_entries(self, name: str, key: str, convert: Callable[[Any], dict[str, Any]]) -> None:
        mapping = self.get(name, convert)
        if mapping == {}:
            self.skip(name, "empty")
        elif mapping:
            self.put_entries(tuple(key.split(".")), mapping, name)

    def is_on(self, name: str, default: bool = False) -> bool:
        value = self.get(name, flag)
        if value is False:
            self.skip(name, "switched off")
        return default if value is None else bool(value)

    def skip(self, name: str, reason: str) -> None:
        self.seen.add(name)
        if name not in self.not_needed.setdefault(reason, []):
            self.not_needed[reason].append(name)

    def decide(self, line: str) -> None:
        self.decisions[line] = None

    def mapped(self) -> list[str]:
        """Returns a line for each origin. A key of the nodes is listed once, as `nodes.*.KEY`."""
        keys: dict[str, dict[str, None]] = {}
        for path, origin in self.origins.items():
            keys.setdefault(origin, {})[dotted(("nodes", "*", *path[2:]) if path[0] == "nodes" else path)] = None
        return [f"{origin} -> {', '.join(each)}" for origin, each in keys.items()]

    def _resolve(self, host: str, value: Any, chain: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [self._resolve(host, item, chain) for item in value]
        if isinstance(value, dict):
            if "__ansible_vault" in value:
                raise UnusableError("is encrypted with Ansible Vault")
            if "__ansible_unsafe" in value:
                return value["__ansible_unsafe"]
            # A password is blanked: only its presence matters.
            return {key: "" if key == "password" else self._resolve(host, item, chain) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        if re.search(r"\{[{%#]", _REFERENCE.sub("", value)):
            raise UnusableError("has a template that is no plain reference, and none is evaluated")
        whole = _REFERENCE.fullmatch(value)
        if whole:
            return self._follow(host, whole[1], chain)
        return _REFERENCE.sub(lambda found: text(self._follow(host, found[1], chain)), value)

    def _follow(self, host: str, name: str, chain: tuple[str, ...]) -> Any:
        known = ChainMap(self.inventory.variables[host], {"inventory_hostname": host}, _DEFAULTS)
        self._references += 1
        if self._references > _MAX_REFERENCES or len(chain) > MAX_DEPTH:
            raise UnusableError(f"has over {_MAX_REFERENCES:,} references, or a chain of over {MAX_DEPTH}")
        if name not in known or name in chain:
            raise UnusableError(f"refers to {name}, to which the inventory gives no value")
        if _SECRET.search(name) and not chain[0].endswith("_proxy"):
            raise UnusableError(f"refers to {name}, which looks like a secret")
        return self._resolve(host, known[name], (*chain, name))
