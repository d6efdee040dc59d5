# shellcheck shell=bash disable=SC2154,SC2034
# The steps of a takeover share this library.
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/kubeconfigs.sh"
source "$scripts/lib/undo.sh"

# Kubespray has these in /usr/local/bin. Running pods call some by that path, so each becomes a link to Slipway's.
linked_binaries=(/usr/local/bin/{containerd,containerd-shim-runc-v2,ctr,runc,crictl,kubeadm,kubelet,kubectl})

# retired_files prints what nothing reads once the host is Slipway's.
retired_files() {
  existing /etc/etcd.env /etc/systemd/system/{etcd.service,k8s-certs-renew.{service,timer}} \
    /usr/local/bin/{etcd,etcdctl,etcdutl,etcdctl.sh,k8s-certs-renew.sh} \
    /etc/kubernetes/{kubelet.env,kubelet-config.yaml,kubeadm-*.{yaml,conf}}
}

old_proxy_manifests() { existing /etc/kubernetes/manifests/{nginx-proxy,haproxy}.yml; }

# begin_step: Pulumi's flags can skip the step that checks the host and saves its files.
begin_step() {
  begin
  lock
  if ! is_being_taken_over || [[ ! -e $takeover/record ]]; then
    fail "it has not been checked for a takeover. Run pulumi up with no --target or --exclude."
  fi
}

# From then on the saved survey and the saved files stay as they are.
mark_as_begun() { put "$takeover/begun" 600 </dev/null; }

# require_step NAME
require_step() {
  [[ -e $takeover/done-$1 ]] || fail "its step adopt-$1 has not ended. Run pulumi up with no --target or --exclude."
}

end_step() { put "$takeover/done-$1" 600 </dev/null; }

# set_server KUBECONFIG HOST:PORT
set_server() { put_output "$1" 600 with_server "$1" "$2"; }

# retire_unit NAME: stops it for good, if the host has it.
retire_unit() { if systemctl cat "$1" &>/dev/null; then systemctl disable --quiet --now "$1"; fi; }
