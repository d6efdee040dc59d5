"""Addons, manifests and charts as plain data: loading them, who owns each object, their order, and guards."""

from typing import Any

Manifest = dict[str, Any]
