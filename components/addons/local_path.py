"""Rancher's local-path provisioner."""

import json

from ..config import ClusterConfig
from ..config.addons import LocalPath
from ..objects import Manifest, upstream
from ..objects.edits import change, find


def objects(config: ClusterConfig, addon: LocalPath) -> list[Manifest]:
    found = upstream.objects(config, addon)
    paths = {"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": [addon.path]}]}
    change(find(found, "ConfigMap", "local-path-config"), {"data": {"config.json": json.dumps(paths)}})
    default = {"storageclass.kubernetes.io/is-default-class": str(addon.default_class).lower()}
    change(find(found, "StorageClass", "local-path"), {"metadata": {"annotations": default}})
    return found
