"""What an object that configures admission webhooks says about them."""

from . import Manifest

KINDS = {f"{kind}WebhookConfiguration.admissionregistration.k8s.io" for kind in ("Mutating", "Validating")}


def is_optional(configuration: Manifest) -> bool:
    """Whether the API server goes on without these webhooks while they do not answer."""
    webhooks = configuration.get("webhooks") or []
    return bool(webhooks) and all(each.get("failurePolicy") == "Ignore" for each in webhooks)
