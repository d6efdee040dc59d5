"""./dev bench: the speed and size targets, on a lab of their own. docs/tested.md has the figures."""

#: By name, the function of this package that measures it. As text, so that ./dev starts without importing them.
PARTS = {
    "create": "lifecycle:measure_building",
    "upgrade": "lifecycle:measure_upgrading",
    "scale": "scale:measure",
    "checkpoints": "checkpoints:measure",
    "largest": "largest:measure",
    "addons": "addons:measure",
    "secrets": "many_secrets:measure",
    "release": "release:measure",
}
