# shellcheck shell=bash disable=SC2154
# This library lists all that Slipway and its cluster make on a host, outside Slipway's own directories. Teardown
# removes that and no more. A directory that people also use, such as /var/lib/etcd, is listed by its parts.

kubeadm_files() {
  existing /etc/kubernetes/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf \
    /etc/kubernetes/manifests/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kube-vip}.yaml \
    /etc/kubernetes/pki/{,etcd/}{ca,apiserver,apiserver-etcd-client,apiserver-kubelet-client}.{crt,key} \
    /etc/kubernetes/pki/{,etcd/}{front-proxy-ca,front-proxy-client,healthcheck-client,peer,server}.{crt,key} \
    /etc/kubernetes/pki/{sa.key,sa.pub,ca-signer.crt} /var/lib/etcd/member \
    /var/lib/kubelet/{pki,config.yaml,instance-config.yaml,kubeadm-flags.env}
}

footprint() {
  kubeadm_files
  existing /etc/systemd/system/{containerd,kubelet,slipway-balancer,slipway-balancer-sync}.service \
    /etc/systemd/system/slipway-{backup,certificates,kubelets}.{service,timer} \
    /var/lib/systemd/timers/stamp-slipway-{backup,certificates}.timer \
    /etc/systemd/system/slipway-balancer-sync.timer /etc/{sysctl.d/99-slipway,modules-load.d/slipway}.conf \
    /etc/systemd/system/{containerd.service.d/zz-slipway,kubelet.service.d/slipway}.conf /etc/kubernetes/slipway \
    /etc/firewalld/{zones/slipway,policies/slipway-{host,pods}}.xml /etc/NetworkManager/conf.d/slipway.conf \
    /etc/systemd/networkd.conf.d/slipway.conf /var/lib/etcd/slipway-restore /var/lib/containerd/slipway \
    /etc/fapolicyd/rules.d/80-slipway.rules /etc/modules-load.d/slipway-more.conf \
    /etc/systemd/system/kubelet.service.d/slipway-flags.conf /etc/kubernetes/{,pki/etcd/}slipway-files \
    /etc/containerd/config.toml /etc/crictl.yaml /usr/local/bin/{kubeadm,kubectl,crictl,ctr} \
    /etc/kubernetes/manifests/.kubelet-keep /etc/cni/net.d/* /opt/cni/bin/* /var/lib/cni/* /var/lib/kube-router \
    /var/lib/kubelet/{pods,plugins,plugins_registry,pod-resources,device-plugins,checkpoints,image_manager} \
    /var/lib/kubelet/{*_state,.kubelet-keep} /var/lib/containerd/{io.containerd.*,tmpmounts} /run/{containerd,nri} \
    /var/log/{pods,containers,calico} /var/lib/calico /run/{calico,nodeagent,cilium,flannel} \
    /sys/fs/bpf/{cilium,tc/globals/cilium_*} /etc/sysctl.d/99-zzz-override_cilium.conf
}

# Teardown removes these if they are left empty, so children come first.
footprint_directories() {
  existing /etc/kubernetes/{pki/etcd,pki,manifests,.} /etc/containerd /etc/cni/{net.d,.} /opt/cni/{bin,.} \
    /opt/containerd/{bin,lib,.} /etc/ssl/{certs,.} /var/lib/{etcd,kubelet/volumeplugins,kubelet,containerd,cni} \
    /etc/systemd/system/{containerd,kubelet}.service.d /etc/systemd/networkd.conf.d /var/log/kubernetes/{audit,.} \
    /usr/libexec/kubernetes/{kubelet-plugins/volume/exec,kubelet-plugins/volume,kubelet-plugins,.} | sed 's|/\.$||'
}

existing() {
  local path
  for path in "$@"; do
    if [[ -e $path || -L $path ]]; then echo "$path"; fi
  done
}

# A takeover keeps its files there: the host's survey, and all that the way back needs.
takeover=$state/takeover

has_foreign_cluster() { [[ -e /etc/kubernetes/kubelet.conf || -d /var/lib/etcd/member ]]; }
is_being_taken_over() { [[ -d $takeover && ! -e $state/member ]]; }

# has_foreign_kubelet says whether pods run here under units that may not be Slipway's yet.
has_foreign_kubelet() { is_being_taken_over && [[ -e /etc/kubernetes/kubelet.conf ]]; }

# was_found PATH: says whether the path was there before Slipway first changed the host.
was_found() { grep -qxF -- "$1" "$state/found"; }
