# shellcheck shell=bash disable=SC2154
# What a member knows of itself.
source "$scripts/lib/files.sh"

# Lines of KEY=value, of which later ones win: what it joined with, and what has been changed since.
member_record() {
  local file
  [[ -e $state/member ]] || return 0
  # The first release left this out on workers.
  grep -qs ^kubernetesVersion= "$state"/{member,applied} || echo "kubernetesVersion=$(kubelet_version)"
  for file in "$state"/{member,configured,applied,encrypted}; do [[ ! -e $file ]] || cat "$file"; done
}

recorded() { member_record | sed -n "s/^$1=//p" | tail -n 1; }

kubelet_version() { kubelet --version 2>/dev/null | sed 's/^Kubernetes v//' || true; }

# Of the files that an update writes.
checksums() {
  local file
  for file in /etc/containerd/config.toml /var/lib/kubelet/config.yaml \
    "$config"/{units.env,proxy.env,resolv.conf,balancer/10-main.cfg} \
    /etc/kubernetes/manifests/{etcd,kube-{apiserver,controller-manager,scheduler,vip}}.yaml \
    /etc/systemd/system/{containerd,kubelet,slipway-balancer}.service; do
    if [[ -e $file ]]; then sha256sum "$file" || return; fi
  done
}

# Ends each change of a member. By these checksums, updates and `slipway status` know what has been edited by hand.
note_files() {
  # kubeadm leaves these readable by all.
  chmod -f go= /var/lib/kubelet/{config.yaml,kubeadm-flags.env} /var/lib/etcd || true
  put_output "$state/checksums" 600 checksums
}
