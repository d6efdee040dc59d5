# yaml-language-server: $schema=../components/stack.schema.json
# The cluster that `./dev up` builds. Everything that the lab needs is an ordinary setting.
config:
  slipway:kubernetesVersion: 1.33.4
  slipway:firstControlPlane: cp1
  slipway:ssh:
    user: ops
    privateKeyFile: .dev/lab/id_ed25519
    knownHostsFile: /dev/null
  slipway:nodes:
    cp1: {role: control-plane, address: 10.213.0.11}
    cp2: {role: control-plane, address: 10.213.0.12}
    cp3: {role: control-plane, address: 10.213.0.13}
    w1: {role: worker, address: 10.213.0.101}
    w2: {role: worker, address: 10.213.0.102}
  slipway:network: {cni: kube-router, podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}
  slipway:mirror:
    files: http://10.213.0.1:8080
    registries:
      docker.io: {url: "http://10.213.0.1:5000"}
      registry.k8s.io: {url: "http://10.213.0.1:5000"}
  slipway:addons:
    kubeRouter: {version: 2.1.0}
  # The hosts share this machine's kernel and disk: they cannot size its conntrack table, lower a process's OOM
  # score or load AppArmor profiles, and a disk that is fairly full is no reason to evict pods.
  slipway:preflight:
    skip: [SystemVerification]
  slipway:kubeProxy:
    mode: nftables
    config:
      conntrack: {maxPerCore: 0}
  slipway:kubelet:
    config:
      imageGCHighThresholdPercent: 100
      evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
  slipway:containerd:
    config:
      plugins:
        io.containerd.cri.v1.runtime: {restrict_oom_score_adj: true, disable_apparmor: true}
  # The lab's own binaries. `./dev up` rewrites this key if it has built others.
  slipway:artifacts:
    cniPlugins:
      sha256: {amd64: 1db5bd6eb413275fe139590edf14bab157f86004dad5a0aad570bbf934de7c1f}
      version: 1.9.1
    containerd:
      sha256: {amd64: d1b2d5e264c09e435f2511ba0710c668b94d3ae1b5039fb6885d6e8efaca26fa}
      version: 2.2.10
    crictl:
      sha256: {amd64: 6e0140d1c21a10af1263c2b6be735b80852641dae202efb6f3e856041cd1ffc9}
      version: 1.34.0
    kubernetes:
      1.33.4:
        kubeadm:
          sha256: {amd64: 74118eb38a4be956a6ded4518218fb6034d0222f6410de4902094ff1d26d9a74}
        kubectl:
          sha256: {amd64: 08052b2277ded15a57244de95b93529c35ffa434768de9a459da104cead6b54f}
        kubelet:
          sha256: {amd64: 57ca988830e37bf769d8e2bca2c9c8cc03d95ce210af40c0805e365548e209eb}
      1.34.3:
        kubeadm:
          sha256: {amd64: 8a78431976f40cbd8740b20035632fd21f35184aec7257319a82ae218a1fb7ee}
        kubectl:
          sha256: {amd64: 2b517868691cbf8eb1d628969c6233f8d82ea30397e9ccac92d5cf680e8ea83a}
        kubelet:
          sha256: {amd64: 2ad870ad8534b0060053fae12b24bd7983ca093ab445e1f8effb52b5cf0690d7}
    runc:
      sha256: {amd64: 5571b00287a15fc21d709af5c343953f0280827833e46b45f98a1079b42eeff2}
      version: 1.5.2
encryptionsalt: v1:iFpte7i7vbo=:v1:/LL6fr8mESRemKg6:YbDAUpbVEgGHgHUyyX/+eL5B4YR7DA==
