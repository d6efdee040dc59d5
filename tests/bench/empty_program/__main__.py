"""A yardstick: as many Commands as an exported stack has, all empty, and the same objects."""

import json
from pathlib import Path

import pulumi
from pulumi_command import local, remote
from pulumi_kubernetes import Provider

provider = Provider("cluster", kubeconfig=Path("kubeconfig").read_text(), upsert_existing_objects=True)
versions = json.loads(Path("versions.json").read_text())
for saved in json.loads(Path("resources.json").read_text()):
    kind, name = saved["type"], saved["name"]
    if kind == "command:local:Command":
        local.Command(name, stdin=versions.get(name))
    elif kind == "command:remote:Command":
        remote.Command(name, stdin=versions.get(name), connection=remote.ConnectionArgs(host="unused.invalid"))
    elif kind.startswith("kubernetes:"):
        pulumi.CustomResource(kind, name, saved["inputs"], pulumi.ResourceOptions(provider=provider))
