"""What an object that configures admission webhooks says about them."""

from collections.abc import Iterator

from . import Manifest
from .identity import Identity

KINDS = {f"{kind}WebhookConfiguration.admissionregistration.k8s.io" for kind in ("Mutating", "Validating")}


def is_optional(configuration: Manifest) -> bool:
    """Whether the API server goes on without these webhooks while they do not answer."""
    webhooks = configuration.get("webhooks") or []
    return bool(webhooks) and all(each.get("failurePolicy") == "Ignore" for each in webhooks)


def guards(objects: list[Manifest], identity: Identity) -> bool:
    """Whether the API server may refuse the object while a webhook among these objects does not answer."""
    for webhook in _required_webhooks(objects):
        for rule in webhook.get("rules") or []:
            groups = rule.get("apiGroups") or []
            if identity.group in groups or "*" in groups:
                return True
    return False


def guards_ingresses(objects: list[Manifest]) -> bool:
    rules = [rule for webhook in _required_webhooks(objects) for rule in webhook.get("rules") or []]
    return any("ingresses" in (rule.get("resources") or []) for rule in rules)


def _required_webhooks(objects: list[Manifest]) -> Iterator[Manifest]:
    for each in objects:
        if Identity.of(each).kind in KINDS:
            yield from (hook for hook in each.get("webhooks") or [] if hook.get("failurePolicy") != "Ignore")
