"""One module for each built-in addon, named after its field of `Addons` in config/addons.py.

Each has a function `objects(config, addon)`, which returns the addon's Kubernetes objects.
"""
