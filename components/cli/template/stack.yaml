# yaml-language-server: $schema=slipway.schema.json
# One environment. For another, copy this file under that stack's name, without the line `encryptionsalt`.
config:
  # What all environments share. A key here wins over the same key there.
  slipway:include: [stacks/common.yaml]

  # It never changes by itself. To upgrade, edit it and run `pulumi up`.
  slipway:kubernetesVersion: $version

  # The node that bootstraps the cluster, and through which it is managed.
  slipway:firstControlPlane: cp1

  # Put in your own hosts. Three control planes survive the loss of one.
  slipway:nodes:
    cp1: {role: control-plane, address: 203.0.113.11}
    # cp2: {role: control-plane, address: 203.0.113.12}
    # cp3: {role: control-plane, address: 203.0.113.13}
    w1: {pool: workers, address: 203.0.113.101}

  # Update only these nodes or pools, and leave the rest pending:
  # slipway:rollout: {only: [cp1, w1]}

  # Make `pulumi destroy` fail:
  # slipway:protect: true

  # Secrets are written here by Pulumi, encrypted:
  #   pulumi config set --secret sudoPassword
  #   pulumi config set --secret --path secrets.db.data.password
