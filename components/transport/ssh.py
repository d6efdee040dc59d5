"""The way to a node: its SSH login, and that of the bastion if there is one."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..config import ClusterConfig
from ..config.secrets import Credentials, Secrets

#: It stands for the bastion where a node's name is expected. No node can have this name.
BASTION = "_bastion"
#: The pinned host keys, by node name and under BASTION.
HostKeys = Mapping[str, str]


@dataclass(frozen=True)
class Hop:
    name: str
    address: str
    port: int
    user: str
    credentials: Credentials
    #: The host key that the stack file gives.
    host_key: str | None

    def login(self, keys: HostKeys) -> list[str]:
        """Returns the array that host/local/ssh.sh takes."""
        given = self.credentials
        secrets = (given.key_file or given.private_key, given.private_key_password, given.password)
        return [self.address, str(self.port), self.user, keys[self.name], *secrets]


@dataclass(frozen=True)
class Route:
    host: Hop
    bastion: Hop | None

    @classmethod
    def to(cls, name: str, config: ClusterConfig, secrets: Secrets) -> "Route":
        bastion, given = None, config.ssh.bastion
        if given:
            user = given.user or config.ssh.user
            bastion = Hop(BASTION, given.address, given.port, user, secrets.bastion, given.host_key)
        if bastion and name == BASTION:
            return cls(bastion, None)
        node = config.nodes[name]
        host = Hop(name, node.address, config.port_of(name), config.user_of(name), secrets.of(name), node.ssh.host_key)
        return cls(host, bastion if config.uses_bastion(name) else None)

    @property
    def hops(self) -> list[Hop]:
        return [self.host, self.bastion] if self.bastion else [self.host]

    @property
    def holds_a_secret(self) -> bool:
        """Whether a script that logs in this way is a secret."""
        return any(hop.credentials.needs_secret_text for hop in self.hops)
