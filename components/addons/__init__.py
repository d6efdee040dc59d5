"""From the config to Kubernetes objects, as plain data: one module for each addon."""

from typing import Any

Manifest = dict[str, Any]
