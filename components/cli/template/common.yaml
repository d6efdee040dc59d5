# yaml-language-server: $schema=slipway.schema.json
# What all environments share. It takes the keys of a stack file, but no secrets.
config:
  # A user other than root needs sudo. Without privateKeyFile, the SSH agent is used.
  slipway:ssh:
    user: root
    # privateKeyFile: ~/.ssh/id_ed25519

  # Settings that several nodes share. A node names its pool with `pool`.
  slipway:nodePools:
    workers:
      role: worker
      # labels: {tier: general}
      # hosts: {packages: [open-iscsi]}

  # The pod network and the subnets cannot change once a cluster exists.
  # slipway:network: {cni: calico, podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}

  # slipway:addons:
  #   metricsServer: {enabled: true}
