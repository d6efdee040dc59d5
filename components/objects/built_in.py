"""Finds a built-in addon's module by the addon's key, so that no list has to name it."""

import importlib

from pydantic.alias_generators import to_snake

from ..config import ClusterConfig
from ..config.addons import Addon
from . import Manifest


def objects_of(key: str, config: ClusterConfig, addon: Addon) -> list[Manifest]:
    """`key` is the key under `addons`: `localPath` runs addons/local_path.py."""
    module = importlib.import_module(f"..addons.{to_snake(key)}", __package__)
    objects: list[Manifest] = module.objects(config, addon)
    return objects
