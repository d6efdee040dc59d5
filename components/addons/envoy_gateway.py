"""Envoy Gateway, without the Gateway API's CRDs that it bundles: those have one owner, addons.gatewayApi."""

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import EnvoyGateway
from ..objects import Manifest, gateway_bundle, upstream
from ..objects.edits import change, environment, find, pod_of
from ..objects.identity import CRD, annotations_of
from ..objects.reading import ReadError


def objects(config: ClusterConfig, addon: EnvoyGateway) -> list[Manifest]:
    found = upstream.objects(config, addon)
    bundled = annotations_of(find(found, CRD, "gateways.gateway.networking.k8s.io"))[gateway_bundle.BUNDLE_VERSION]
    needed, ours = catalog.minor_of(bundled.removeprefix("v")), config.addons.gateway_api
    if ours and ours.managed and catalog.numbers(ours.resolved_version) < catalog.numbers(needed):
        cause = (
            f"{addon.resolved_version} is built for Gateway API {needed}, and the cluster gets {ours.resolved_version}"
        )
        raise ReadError(f"{cause}. Set a later addons.gatewayApi.version.")
    domain = environment({"KUBERNETES_CLUSTER_DOMAIN": config.network.dns_domain})
    for each in found:
        if each["kind"] in ("Deployment", "Job"):
            change(pod_of(each)["containers"][0], {"env": domain})
    return [each for each in found if not gateway_bundle.is_part(each)]
