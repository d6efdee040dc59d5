"""The stack's secrets, checked against its config. They never enter a model, and no message shows one."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .models import ClusterConfig
from .private_key import check_private_key, is_encrypted, read_private_key
from .problems import ConfigError, KeyPath, Problem

_OF_A_NODE = ("sshPrivateKey", "sshPrivateKeyPassword", "sshPassword", "sudoPassword")
#: These secrets are mappings. The others are strings.
MAPPINGS = ("nodeSecrets", "registryPasswords")


@dataclass(frozen=True, repr=False)
class Credentials:
    """The secrets of one login. A secret that is not set is an empty string."""

    private_key: str = ""
    private_key_password: str = ""
    password: str = ""
    sudo_password: str = ""
    #: The path of the key's file, if the stack file gives one that works from any directory.
    key_file: str = ""

    @property
    def needs_secret_text(self) -> bool:
        """Whether a script that logs in with OpenSSH must hold a secret."""
        return any(
            (self.private_key and not self.key_file, self.private_key_password, self.password, self.sudo_password)
        )


@dataclass(frozen=True, repr=False)
class Secrets:
    nodes: Mapping[str, Credentials] = field(default_factory=dict)
    bastion: Credentials = field(default_factory=Credentials)
    proxy_password: str = ""
    registry_passwords: Mapping[str, str] = field(default_factory=dict)
    #: The settings of the config that are Pulumi secrets, such as some of a chart's values.
    paths: Sequence[KeyPath] = ()

    def of(self, name: str) -> Credentials:
        return self.nodes.get(name) or Credentials()


def basic_login(username: str, password: str) -> str:
    """Returns the login as HTTP Basic and Docker's config file have it."""
    return base64.b64encode(f"{username}:{password}".encode()).decode()


def check_secrets(given: Mapping[str, Any], config: ClusterConfig) -> None:
    problems = list(_shapes(given)) or list(_uses(given, config))
    if problems:
        raise ConfigError(problems)


def read_secrets(given: Mapping[str, Any], config: ClusterConfig, paths: Sequence[KeyPath]) -> Secrets:
    check_secrets(given, config)
    logins = _Logins(given, config)
    nodes = {name: logins.of_node(name) for name in config.nodes}
    bastion = logins.of_bastion()
    if logins.problems:
        # Every node that shares a key reports the same problem.
        raise ConfigError(dict.fromkeys(logins.problems))
    return Secrets(nodes, bastion, given.get("proxyPassword", ""), given.get("registryPasswords", {}), paths)


class _Logins:
    """Chooses the key and the passwords of each login, and collects the problems of all."""

    def __init__(self, given: Mapping[str, Any], config: ClusterConfig) -> None:
        self._given = given
        self._config = config
        self.problems: list[Problem] = []
        self._file_of_key: dict[str, str] = {}
        self._common_key = self._key(
            given.get("sshPrivateKey"), ("sshPrivateKey",), config.ssh.private_key_file, ("ssh", "privateKeyFile")
        )

    def of_node(self, name: str) -> Credentials:
        own = self._given.get("nodeSecrets", {}).get(name, {})
        key = self._key(
            own.get("sshPrivateKey"),
            ("nodeSecrets", name, "sshPrivateKey"),
            self._config.nodes[name].ssh.private_key_file,
            ("nodes", name, "ssh", "privateKeyFile"),
        )
        key = key or self._common_key
        secrets = {**self._given, **own}
        needs_sudo = self._config.user_of(name) != "root"
        return Credentials(
            private_key=key,
            private_key_password=self._passphrase(key, secrets, "sshPrivateKeyPassword"),
            password=secrets.get("sshPassword", ""),
            sudo_password=secrets.get("sudoPassword", "") if needs_sudo else "",
            key_file=self._file_of_key.get(key, ""),
        )

    def of_bastion(self) -> Credentials:
        bastion = self._config.ssh.bastion
        if not bastion:
            return Credentials()
        key = self._key(
            self._given.get("bastionPrivateKey"),
            ("bastionPrivateKey",),
            bastion.private_key_file,
            ("ssh", "bastion", "privateKeyFile"),
        )
        password = self._given.get("bastionPassword", "")
        passphrase_secret = "bastionPrivateKeyPassword"
        if not key and not password:
            key = self._common_key
            passphrase_secret = "sshPrivateKeyPassword"
        passphrase = self._passphrase(key, self._given, passphrase_secret)
        return Credentials(key, passphrase, password, key_file=self._file_of_key.get(key, ""))

    def _key(self, secret: str | None, secret_path: KeyPath, file: str | None, file_path: KeyPath) -> str:
        """Returns the private key from the secret or from the file, or an empty string if there is no usable one."""
        try:
            if secret is not None:
                check_private_key(secret, secret_path, also_given=file_path if file else None)
                return secret
            if not file:
                return ""
            key = read_private_key(file, file_path)
        except ConfigError as error:
            self.problems += error.problems
            return ""
        if file.startswith(("/", "~/")) and Path(file).expanduser().is_file():
            self._file_of_key.setdefault(key, file)
        return key

    def _passphrase(self, key: str, secrets: Mapping[str, str], name: str) -> str:
        # The provider refuses a passphrase for a key that needs none.
        if not key or not is_encrypted(key):
            return ""
        if not secrets.get(name):
            remedy = f"Set it with: pulumi config set --secret {name}; or use the SSH agent."
            self.problems.append(Problem((name,), f"is required, as the private key is encrypted. {remedy}"))
        return secrets.get(name, "")


def _shapes(given: Mapping[str, Any]) -> Iterator[Problem]:
    def check(path: KeyPath, value: object, depth: int) -> Iterator[Problem]:
        if depth and isinstance(value, dict):
            for key, item in value.items():
                yield from check((*path, key), item, depth - 1)
        elif depth:
            yield Problem(path, "is not a mapping. Set its parts with: pulumi config set --secret --path")
        elif path[0] == "nodeSecrets" and path[-1] not in _OF_A_NODE:
            yield Problem(path, f"is not a secret of a node. Use {', '.join(_OF_A_NODE)}.")
        elif not isinstance(value, str):
            yield Problem(path, "is not a string. Set it with: pulumi config set --secret")
        elif "\0" in value or ("\n" in value and not str(path[-1]).endswith("PrivateKey")):
            yield Problem(path, "has a line break or a NUL. Set it again without.")

    for key, value in given.items():
        yield from check((key,), value, {"nodeSecrets": 2, "registryPasswords": 1}.get(key, 0))


def _uses(given: Mapping[str, Any], config: ClusterConfig) -> Iterator[Problem]:
    for name in sorted(given.get("nodeSecrets", {}).keys() - config.nodes):
        yield Problem(("nodeSecrets", name), "names no node. Remove it with: pulumi config rm --path")
    for key in given:
        if key.startswith("bastion") and not config.ssh.bastion:
            yield Problem((key,), "would do nothing. Add ssh.bastion, or remove it.")
    passwords = given.get("registryPasswords", {})
    pairs: list[tuple[KeyPath, bool, str, bool]] = [
        (("proxyPassword",), "proxyPassword" in given, "proxy", bool(config.proxy.username))
    ]
    logins = {name: f"registries.{name}" for name, each in config.registries.items() if each.username}
    logins |= {name: f"mirror.registries.{name}" for name, each in config.mirror.registries.items() if each.username}
    for name in sorted({*passwords, *logins}):
        unused = f"mirror.registries.{name}" if name in config.mirror.registries else f"registries.{name}"
        pairs.append((("registryPasswords", name), name in passwords, logins.get(name, unused), name in logins))
    for path, has_password, section, has_user in pairs:
        if has_user and not has_password:
            key = f"--path '{path[0]}[\"{path[1]}\"]'" if path[1:] else str(path[0])
            yield Problem(path, f"is required with {section}.username. Set it with: pulumi config set --secret {key}")
        elif has_password and not has_user:
            yield Problem(path, f"would do nothing. Add {section}.username, or remove it.")
