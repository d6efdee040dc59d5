"""What an object that configures admission webhooks says about them."""

from collections.abc import Iterator
from typing import Any

from . import Manifest
from .edits import list_at
from .identity import Identity

KINDS = {f"{kind}WebhookConfiguration.admissionregistration.k8s.io" for kind in ("Mutating", "Validating")}


def is_optional(configuration: Manifest) -> bool:
    """Whether the API server goes on without these webhooks while they do not answer."""
    webhooks = list_at(configuration, "webhooks")
    return bool(webhooks) and all(map(_may_fail, webhooks))


def guards(objects: list[Manifest], identity: Identity) -> bool:
    """Whether the API server may refuse the object while a webhook among these objects does not answer."""
    groups = [group for rule in _required_rules(objects) for group in list_at(rule, "apiGroups")]
    return identity.group in groups or "*" in groups


def guards_ingresses(objects: list[Manifest]) -> bool:
    return any("ingresses" in list_at(rule, "resources") for rule in _required_rules(objects))


def _required_rules(objects: list[Manifest]) -> Iterator[Manifest]:
    for each in objects:
        if Identity.of(each).kind not in KINDS:
            continue
        for webhook in list_at(each, "webhooks"):
            if not _may_fail(webhook):
                yield from list_at(webhook, "rules")


def _may_fail(webhook: Any) -> bool:
    return isinstance(webhook, dict) and webhook.get("failurePolicy") == "Ignore"
