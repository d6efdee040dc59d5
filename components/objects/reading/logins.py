"""Tells `helm` how to reach a private chart repository. Passwords go in files, and never on its command line."""

import json
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...config.secrets import basic_login


@dataclass(frozen=True)
class Login:
    username: str = ""
    password: str = field(default="", repr=False)
    #: Private CAs, as PEM text.
    ca: str = ""

    def encoded(self) -> str:
        return basic_login(self.username, self.password)

    def for_a_registry(self, repository: str, directory: Path) -> list[str | Path]:
        """Returns the flags for an oci:// repository. Without a login here, Helm uses the operator's own."""
        flags: list[str | Path] = ["--ca-file", self.ca_file(directory)] if self.ca else []
        if self.username:
            host = urlsplit(repository).netloc
            names = ["https://index.docker.io/v1/"] if host.endswith("docker.io") else []
            auths = {name: {"auth": self.encoded()} for name in (host, *names)}
            (directory / "registries.json").write_text(json.dumps({"auths": auths}))
            flags += ["--registry-config", directory / "registries.json"]
        return flags

    def for_a_repository(self, name: str, repository: str, directory: Path) -> list[str | Path]:
        """Returns the flags with which Helm knows an https:// repository under that name."""
        entry = {"name": name, "url": repository, "username": self.username, "password": self.password}
        if self.ca:
            entry["caFile"] = str(self.ca_file(directory))
        (directory / "repositories.yaml").write_text(json.dumps({"repositories": [entry]}))
        return ["--repository-config", directory / "repositories.yaml", "--repository-cache", directory / "cache"]

    def ca_file(self, directory: Path) -> Path:
        """Helm trusts this file in place of the system's CAs, so it holds those too."""
        system = ssl.get_default_verify_paths().cafile
        file = directory / "cas.pem"
        file.write_bytes((Path(system).read_bytes() if system else b"") + b"\n" + self.ca.encode())
        return file
