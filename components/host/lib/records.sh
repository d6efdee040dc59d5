# shellcheck shell=bash disable=SC2154
# What a member knows of itself.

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

# Ends each change of a member. By these checksums `slipway status` knows what has been edited by hand.
note_files() {
  local file
  # kubeadm leaves these readable by all.
  chmod -f go= /var/lib/kubelet/{config.yaml,kubeadm-flags.env} /var/lib/etcd || true
  for file in /etc/containerd/config.toml /var/lib/kubelet/config.yaml "$config"/{units.env,balancer/10-main.cfg} \
    /etc/kubernetes/manifests/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml \
    /etc/systemd/system/{containerd,kubelet,slipway-balancer}.service; do
    [[ ! -e $file ]] || sha256sum "$file"
  done >"$state/checksums"
}
