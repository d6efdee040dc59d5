"""A program around the library's Cluster, whose machines are resources."""

import pulumi

from components import Cluster

config = pulumi.Config()


def machine(name, role, address):
    made = pulumi.CustomResource("cloud:index:Machine", name, {"address": address})
    return {"role": role, "address": made.address, "instance_id": made.id}


nodes = {name: machine(name, **node) for name, node in config.require_object("nodes").items()}
cluster = Cluster(
    "main",
    kubernetes_version=config.require("kubernetesVersion"),
    nodes=nodes,
    network={"cni": "kube-router"},
    ssh_private_key=config.require_secret("sshPrivateKey"),
    opts=pulumi.ResourceOptions(depends_on=[pulumi.CustomResource("cloud:index:Network", "network")]),
)
settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hello"}}
pulumi.CustomResource(
    "kubernetes:core/v1:ConfigMap", "hello", settings, pulumi.ResourceOptions(provider=cluster.provider)
)
pulumi.export("kubeconfig", cluster.kubeconfig)
