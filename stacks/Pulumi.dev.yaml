# yaml-language-server: $schema=../components/stack.schema.json
# One machine that is both the control plane and the worker. Put in your own address and login.
config:
  slipway:kubernetesVersion: 1.36.4
  slipway:ssh:
    user: ops
    # privateKeyFile: ~/.ssh/id_ed25519   # without it, the SSH agent is used
  slipway:nodes:
    dev1: {role: control-plane, address: 203.0.113.10}
  slipway:network: {cni: kube-router}
