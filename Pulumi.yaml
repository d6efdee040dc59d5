name: slipway
description: A production kubeadm cluster on Linux hosts reachable over SSH
runtime:
  name: python
  options:
    virtualenv: .venv
stackConfigDir: stacks
config:
  # So that nothing can reach the cluster of the operator's own kubectl context.
  pulumi:disable-default-providers:
    value: [kubernetes]
