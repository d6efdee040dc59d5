"""Kubernetes objects, each a resource of its own, applied server-side."""

from collections.abc import Iterable

import pulumi
from pulumi_kubernetes import Provider

from ..addons import Manifest
from ..plan.steps import Plan
from .bootstrap import Bootstrap
from .commands import After
from .node import Node

# The provider's default manager has a random suffix, so an object that is adopted again would conflict with itself.
_ANNOTATIONS = {"pulumi.com/patchFieldManager": "slipway", "pulumi.com/patchForce": "true"}


class Addons(pulumi.ComponentResource):
    def __init__(
        self, plan: Plan, first: Node, bootstrap: Bootstrap, lifetime: pulumi.Resource, parent: pulumi.Resource
    ) -> None:
        """`lifetime` is a resource that is deleted only with the whole cluster."""
        super().__init__("slipway:index:Addons", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._cluster, self._first, self._lifetime = plan.cluster, first, lifetime
        self.provider = Provider(
            plan.cluster,
            kubeconfig=bootstrap.kubeconfig,
            # Constant, or a new address or certificate would replace the provider and delete every object.
            cluster_identifier=f"{plan.project}/{plan.stack}/{plan.cluster}",
            enable_server_side_apply=True,
            upsert_existing_objects=True,
            enable_config_map_mutable=True,
            enable_secret_mutable=True,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[first, bootstrap.fetch]),
        )
        self.register_outputs({})

    def apply(self, manifests: Iterable[Manifest], after: After = ()) -> list[pulumi.Resource]:
        """Workloads wait for the other objects, such as their ServiceAccount."""
        made: list[pulumi.Resource] = []
        for manifest in manifests:
            is_workload = "template" in manifest.get("spec", {})
            made.append(self._object(manifest, [*after, *(made if is_workload else ())]))
        return made

    def _object(self, manifest: Manifest, after: After) -> pulumi.Resource:
        metadata = manifest["metadata"]
        group_version = manifest["apiVersion"] if "/" in manifest["apiVersion"] else f"core/{manifest['apiVersion']}"
        return pulumi.CustomResource(
            f"kubernetes:{group_version}:{manifest['kind']}",
            "/".join(filter(None, (self._cluster, metadata.get("namespace"), metadata["name"]))),
            manifest | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | _ANNOTATIONS}},
            pulumi.ResourceOptions(
                parent=self,
                provider=self.provider,
                depends_on=[self._first, *after],
                # So `destroy` needs no API server.
                deleted_with=self._lifetime,
            ),
        )
