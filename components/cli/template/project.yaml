# With this name, `pulumi config set KEY` means slipway:KEY.
name: slipway
description: Our Kubernetes clusters
# `destroy` runs no program, so only this key keeps an older engine from it.
requiredPulumiVersion: ">=3.219.0"
runtime:
  name: python
  options:
    # Otherwise Pulumi would take uv or Poetry if it found the lock file of one.
    toolchain: pip
    virtualenv: .venv
stackConfigDir: stacks
config:
  # So that nothing can reach the cluster of the operator's own kubectl context.
  pulumi:disable-default-providers:
    value: [kubernetes]
