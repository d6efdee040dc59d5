"""The yardstick of a no-change `up`: as many Commands as an exported stack has, all empty, and the same objects."""

import json
from pathlib import Path

import pulumi
from pulumi_command import local, remote
from pulumi_kubernetes import Provider

provider = Provider("cluster", kubeconfig=Path("kubeconfig").read_text(), upsert_existing_objects=True)
for saved in json.loads(Path("exported.json").read_text())["deployment"]["resources"]:
    kind, name = saved["type"], saved["urn"].split("::")[-1]
    if kind == "command:local:Command":
        local.Command(name)
    elif kind == "command:remote:Command":
        remote.Command(name, connection=remote.ConnectionArgs(host="unused.invalid"))
    elif kind.startswith("kubernetes:"):
        inputs = {key: value for key, value in saved["inputs"].items() if not key.startswith("__")}
        pulumi.CustomResource(kind, name, inputs, pulumi.ResourceOptions(provider=provider))
