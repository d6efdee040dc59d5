# yaml-language-server: $schema=../components/stack.schema.json
# Three control planes and three workers. Put in your own addresses and login; docs/configuration.md has every key.
config:
  slipway:kubernetesVersion: 1.36.4
  slipway:firstControlPlane: cp1
  slipway:protect: true
  slipway:ssh:
    user: ops
    hostKeyChecking: strict
    # privateKeyFile: ~/.ssh/id_ed25519   # without it, the SSH agent is used
  slipway:nodes:
    cp1: {role: control-plane, address: cp1.example.org, ip: 203.0.113.11}
    cp2: {role: control-plane, address: cp2.example.org, ip: 203.0.113.12}
    cp3: {role: control-plane, address: cp3.example.org, ip: 203.0.113.13}
    w1: {role: worker, address: 203.0.113.101, labels: {disk: ssd}}
    w2: {role: worker, address: 203.0.113.102, labels: {disk: ssd}}
    gpu1: {role: worker, address: 203.0.113.103, port: 2222, taints: ["gpu=true:NoSchedule"]}
  slipway:network:
    cni: calico
    podSubnet: 10.244.0.0/16
    serviceSubnet: 10.96.0.0/12
  slipway:apiEndpoint:
    mode: local
    extraSans: [api.example.org]
  slipway:backup:
    schedule: hourly
    keep: 48
    # copyCommand: rclone copy "$1" offsite:etcd   # or the backups are lost with the hosts
  slipway:addons:
    calico: {version: 3.32.1, encapsulation: vxlan}
    gatewayApi: {enabled: true, channel: standard, version: 1.6.2}
    metricsServer: {enabled: true, version: 0.8.1}
    metallb:
      enabled: true
      version: 0.16.1
      pools:
        public: {addresses: [203.0.113.240/28]}
