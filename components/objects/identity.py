"""What makes an object the same object, and what is known of its kind."""

from collections.abc import Mapping
from typing import Any, NamedTuple

CRD = "CustomResourceDefinition"
BUDGET, STATEFUL_SET = "PodDisruptionBudget.policy", "StatefulSet.apps"
RELEASE = "Release.helm.sh"
#: These kinds hold data, or own objects that do. No change of the stack file deletes an object of these kinds.
KEPT_KINDS = (f"{CRD}.apiextensions.k8s.io", "Namespace", "PersistentVolume", "PersistentVolumeClaim")
_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"
    " MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"
    " ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": CRD,
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}
CLUSTER_SCOPED = {f"{kind}.{group}".rstrip(".") for group, kinds in _CLUSTER_SCOPED.items() for kind in kinds.split()}
#: kubeadm or Kubernetes creates these objects. Slipway only patches them, as it does Nodes.
BUILT_IN = (
    *(f"Namespace//{name}" for name in ("default", "kube-system", "kube-public", "kube-node-lease")),
    *(f"ConfigMap/kube-system/{name}" for name in ("coredns", "kube-proxy", "kubeadm-config", "kubelet-config")),
    *(f"ServiceAccount/kube-system/{name}" for name in ("coredns", "kube-proxy")),
    *(f"{kind}.rbac.authorization.k8s.io//system:coredns" for kind in ("ClusterRole", "ClusterRoleBinding")),
    "ConfigMap/kube-public/cluster-info",
    "DaemonSet.apps/kube-system/kube-proxy",
    "Deployment.apps/kube-system/coredns",
    "Service/kube-system/kube-dns",
    "Service//kubernetes",
)


class Identity(NamedTuple):
    #: The kind with its group, as kubectl takes it: `Deployment.apps`. The API version is not part of an identity.
    kind: str
    #: The namespace is empty for `default`, so that writing it and leaving it out name the same object.
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> "Identity":
        group = manifest["apiVersion"].rpartition("/")[0]
        metadata = manifest["metadata"]
        return cls.named(f"{manifest['kind']}.{group}".rstrip("."), metadata.get("namespace") or "", metadata["name"])

    @classmethod
    def named(cls, kind: str, namespace: str, name: str) -> "Identity":
        return cls(kind, "" if namespace == "default" else namespace, name)

    @classmethod
    def parse(cls, text: str) -> "Identity":
        return cls(*text.split("/", 2))

    @property
    def text(self) -> str:
        """`KIND/NAMESPACE/NAME`, the form that the state and the host scripts use."""
        return "/".join(self)

    @property
    def short_kind(self) -> str:
        return self.kind.partition(".")[0]

    @property
    def group(self) -> str:
        return self.kind.partition(".")[2]

    @property
    def is_kept(self) -> bool:
        return self.kind in KEPT_KINDS

    @property
    def is_custom(self) -> bool:
        """Whether a CRD of some operator defines its kind."""
        return "." in self.group and not self.group.endswith(".k8s.io") and self.group != "helm.sh"

    @property
    def may_own_data(self) -> bool:
        """Whether the garbage collector may delete volumes with it. Only the live cluster can tell."""
        return self.kind == STATEFUL_SET or self.is_custom

    @property
    def is_built_in(self) -> bool:
        return self.text in BUILT_IN or self.kind == "Node" or (self.kind, self.name) == ("ServiceAccount", "default")

    @property
    def field_manager(self) -> str:
        """The name under which Slipway applies the object server-side."""
        return "slipway-patch" if self.is_built_in else "slipway"

    @property
    def is_rewritten_by_kubeadm(self) -> bool:
        """Whether kubeadm overwrites the object during an upgrade."""
        return self.text in BUILT_IN and self.kind != "Namespace" and self.name != "kubernetes"

    def __str__(self) -> str:
        if self.namespace:
            return f"{self.short_kind} {self.namespace}/{self.name}"
        return f"{self.short_kind} {self.name}"


def kind_defined_by(crd: Mapping[str, Any]) -> str:
    return f"{crd['spec'].get('names', {}).get('kind')}.{crd['spec'].get('group')}"


def deletes_its_claims(manifest: Mapping[str, Any], when: str = "whenDeleted") -> bool:
    if (manifest.get("apiVersion"), manifest.get("kind")) != ("apps/v1", "StatefulSet"):
        return False
    policy = (manifest.get("spec") or {}).get("persistentVolumeClaimRetentionPolicy") or {}
    return bool(policy.get(when) == "Delete")


def annotations_of(manifest: Mapping[str, Any]) -> Mapping[str, str]:
    return manifest["metadata"].get("annotations") or {}
