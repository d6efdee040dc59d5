# shellcheck shell=bash
# This step gives a control plane Slipway's manifests and kubeconfigs.
: "${scripts:?}" "${role:?}" "${kubeadm_config:?}" "${endpoint:?}" "${kubeadm_seconds:?}" "${ip:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/control-plane.sh"
source "$scripts/lib/generate.sh"

begin_step
require_step node
if runs_etcd; then require_step etcd; fi
printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
for file in $(existing /etc/kubernetes/{,super-}admin.conf); do set_server "$file" "$endpoint"; done
for file in /etc/kubernetes/{controller-manager,scheduler}.conf; do set_server "$file" "$(bracketed "$ip"):6443"; done
patch_shutdown
generate control-plane all
# The controllers would end with their API server anyway.
pods=(kube-{apiserver,controller-manager,scheduler})
if runs_etcd; then
  cp "$takeover/wanted/etcd.yaml" "$work/made/"
  if ! is_same "$work/made/etcd.yaml" "$manifests/etcd.yaml"; then require_spare_member; fi
  pods=(etcd "${pods[@]}")
fi
restart_together "${pods[@]}"
if reads_keys; then announce_keys "$(key_names_in_file)"; fi
end_step control-plane
