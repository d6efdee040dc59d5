# shellcheck shell=bash disable=SC2154
# This library reads and writes what a joined node knows about itself.
source "$scripts/lib/files.sh"

# node_record prints what the node joined with, and then what has changed since. Of two KEY=value lines with one key,
# the later wins.
node_record() {
  local file
  if [[ ! -e $state/member ]]; then return 0; fi
  for file in "$state"/{member,configured,applied,encrypted,authority}; do
    if [[ -e $file ]]; then cat "$file"; fi
  done
}

recorded() { node_record | sed -n "s/^$1=//p" | tail -n 1; }

kubelet_version() { kubelet --version 2>/dev/null | sed 's/^Kubernetes v//' || true; }

# checksums covers the files that an update writes.
checksums() {
  local file
  for file in /etc/containerd/config.toml /var/lib/kubelet/config.yaml \
    "$config"/{units.env,proxy.env,resolv.conf,balancer/10-main.cfg} \
    /etc/kubernetes/manifests/{etcd,kube-{apiserver,controller-manager,scheduler,vip}}.yaml \
    /etc/systemd/system/{{containerd,kubelet,slipway-balancer}.service,kubelet.service.d/slipway-flags.conf}; do
    if [[ -e $file ]]; then sha256sum "$file" || return; fi
  done
}

# record_checksum_of FILE: takes that one file's content for Slipway's own.
record_checksum_of() {
  if [[ ! -e $state/checksums ]]; then return 0; fi
  grep -vF "  $1" "$state/checksums" >"$work/checksums"
  sha256sum "$1" >>"$work/checksums"
  put "$state/checksums" 600 <"$work/checksums"
}

# Each change of a joined node ends here. Updates and `slipway status` find edits made by hand by these checksums.
record_checksums() {
  # The CIS benchmark wants these private, and they are written readable by all.
  chmod -f go= /var/lib/kubelet/{config.yaml,kubeadm-flags.env} /var/lib/etcd \
    /etc/systemd/system/kubelet.service || true
  put_output "$state/checksums" 600 checksums
}
