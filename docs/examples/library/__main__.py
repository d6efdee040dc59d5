"""A cluster on machines that this program makes. Put your cloud's VM resource in the place of `machine`."""

import signal
from typing import Literal

import pulumi
from pulumi_command import local
from pulumi_kubernetes.core.v1 import ConfigMap
from pulumi_slipway import Cluster
from pulumi_slipway.args import NodeArgs

# When a step fails the engine interrupts this program, and Python's traceback would bury the step's own message.
signal.signal(signal.SIGINT, signal.SIG_DFL)
config = pulumi.Config()


def machine(name: str, role: Literal["control-plane", "worker"]) -> NodeArgs:
    """`TOOL create NAME` starts one and prints its address. A new `image` for it replaces it."""
    vm = local.Command(
        name,
        create=f"{config.require('tool')} create {name}",
        delete=f"{config.require('tool')} delete {name}",
        triggers=[config.get(f"{name}-image") or "first"],
        add_previous_output_in_env=False,
        opts=pulumi.ResourceOptions(delete_before_replace=True),
    )
    return {"role": role, "address": vm.stdout, "instance_id": vm.id}


cluster = Cluster(
    "main",
    kubernetes_version=config.require("kubernetesVersion"),
    nodes={"cp1": machine("cp1", "control-plane"), "w1": machine("w1", "worker")},
    ssh_private_key=config.require_secret("sshPrivateKey"),
    # Any further keys of a stack file, such as `ssh` and `network`.
    **config.get_object("settings") or {},
)

ConfigMap(
    "hello",
    metadata={"name": "hello"},
    data={"worker": cluster.nodes["w1"]["ip"]},
    opts=pulumi.ResourceOptions(provider=cluster.provider),
)
pulumi.export("kubeconfig", cluster.kubeconfig)
