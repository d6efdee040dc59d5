"""The stack's secrets, checked against its config. They never enter a model, and no message shows one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .models import ClusterConfig
from .private_key import check_private_key, is_encrypted, read_private_key
from .problems import ConfigError, KeyPath, Problem

_OF_A_NODE = ("sshPrivateKey", "sshPrivateKeyPassword", "sshPassword", "sudoPassword")
#: Each is a mapping, and the other secrets are text.
MAPPINGS = ("nodeSecrets", "registryPasswords")


@dataclass(frozen=True, repr=False)
class Credentials:
    """Empty where there is none."""

    private_key: str = ""
    private_key_password: str = ""
    password: str = ""
    sudo_password: str = ""
    #: The key's file as the stack file names it, if that leads there from any folder.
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

    def of(self, name: str) -> Credentials:
        return self.nodes.get(name) or Credentials()


def read_secrets(given: Mapping[str, Any], config: ClusterConfig) -> Secrets:
    if problems := list(_shapes(given)) or list(_uses(given, config)):
        raise ConfigError(problems)
    files: dict[str, str] = {}

    def key(secret: str, file: str | None, file_key: KeyPath, own: Mapping[str, str], *where: str) -> str:
        try:
            if secret in own:
                check_private_key(own[secret], (*where, secret), also_given=file_key if file else None)
                return own[secret]
            text = read_private_key(file, file_key) if file else ""
            if file and file.startswith(("/", "~/")) and Path(file).expanduser().is_file():
                files.setdefault(text, file)
            return text
        except ConfigError as error:
            problems.extend(error.problems)
            return ""

    def unlocked(text: str, passphrase: str, secret: str) -> tuple[str, str]:
        """The provider refuses a passphrase for a key that needs none."""
        if not text or not is_encrypted(text):
            return text, ""
        if not passphrase:
            remedy = f"Set it with: pulumi config set --secret {secret}; or use the SSH agent."
            problems.append(Problem((secret,), f"is required, as the private key is encrypted. {remedy}"))
        return text, passphrase

    common = key("sshPrivateKey", config.ssh.private_key_file, ("ssh", "privateKeyFile"), given)
    nodes = {}
    for name, node in config.nodes.items():
        own, file_key = given.get("nodeSecrets", {}).get(name, {}), ("nodes", name, "ssh", "privateKeyFile")
        text = key("sshPrivateKey", node.ssh.private_key_file, file_key, own, "nodeSecrets", name) or common
        passphrase, password, sudo = (own.get(each, given.get(each, "")) for each in _OF_A_NODE[1:])
        sudo = "" if config.user_of(name) == "root" else sudo
        nodes[name] = Credentials(
            *unlocked(text, passphrase, "sshPrivateKeyPassword"), password, sudo, files.get(text, "")
        )
    bastion = Credentials()
    if config.ssh.bastion:
        path = ("ssh", "bastion", "privateKeyFile")
        text = key("bastionPrivateKey", config.ssh.bastion.private_key_file, path, given)
        secret, password = "bastionPrivateKeyPassword", given.get("bastionPassword", "")
        if not text and not password:
            text, secret = common, "sshPrivateKeyPassword"
        bastion = Credentials(*unlocked(text, given.get(secret, ""), secret), password, key_file=files.get(text, ""))
    if problems:
        raise ConfigError(dict.fromkeys(problems))
    return Secrets(nodes, bastion, given.get("proxyPassword", ""), given.get("registryPasswords", {}))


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
            yield Problem(path, "is not text. Set it with: pulumi config set --secret")
        elif "\0" in value or ("\n" in value and not str(path[-1]).endswith("PrivateKey")):
            yield Problem(path, "has a line break or a NUL. Set it again without.")

    for key, value in given.items():
        yield from check((key,), value, {"nodeSecrets": 2, "registryPasswords": 1}.get(key, 0))


def _uses(given: Mapping[str, Any], config: ClusterConfig) -> Iterator[Problem]:
    for name in sorted(given.get("nodeSecrets", {}).keys() - config.nodes):
        yield Problem(("nodeSecrets", name), "names no node. Remove it with: pulumi config rm --path")
    for key in (key for key in given if key.startswith("bastion") and not config.ssh.bastion):
        yield Problem((key,), "would do nothing. Add ssh.bastion, or remove it.")
    passwords = given.get("registryPasswords", {})
    pairs: list[tuple[KeyPath, bool, str, bool]] = [
        (("proxyPassword",), "proxyPassword" in given, "proxy", bool(config.proxy.username))
    ]
    for name in sorted({*passwords, *config.mirror.registries}):
        has_user = name in config.mirror.registries and bool(config.mirror.registries[name].username)
        pairs.append((("registryPasswords", name), name in passwords, f"mirror.registries.{name}", has_user))
    for path, has_password, section, has_user in pairs:
        if has_user and not has_password:
            key = f"--path '{path[0]}[\"{path[1]}\"]'" if path[1:] else str(path[0])
            yield Problem(path, f"is required with {section}.username. Set it with: pulumi config set --secret {key}")
        elif has_password and not has_user:
            yield Problem(path, f"would do nothing. Add {section}.username, or remove it.")
