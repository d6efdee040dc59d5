# shellcheck shell=bash
# Resets this host, and touches no other: no drain, no change to etcd's members. `kubeadm reset` is not used, since
# it edits those and deletes through a mount that it could not remove.
: "${scripts:?}" "${cni:?}" "${pod_subnets:?}" "${floating_address?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/footprint.sh"
source "$scripts/lib/mounts.sh"
source "$scripts/lib/network.sh"

# A state from before the protection sends no $lifted_protection, or an older one.
refuse_if_protected() {
  local protection
  protection=$(value_in "$state/owner" protected)
  if [[ -e $state/member && $protection && $protection != "${lifted_protection:-}" ]]; then
    fail "it was not reset, as its cluster is protected. If this state is out of date, use the current one." \
      "To destroy the cluster, set protect to false and run pulumi up first."
  fi
}

# Only a unit that Slipway wrote: preparation may have stopped before it did, or an earlier teardown after.
is_ours() { grep -qsF '(Slipway)' "/etc/systemd/system/$1"; }

stop_units() {
  local unit
  for unit in "$@"; do
    if is_ours "$unit"; then
      systemctl disable --quiet --now "$unit"
      systemctl reset-failed "$unit" 2>/dev/null || true
    fi
  done
}

remove_pods() {
  local id
  crictl --timeout 30s rmp --all --force || true
  # Those that the pod network could not clean up after, and any that a killed step left.
  for id in $(ctr --namespace k8s.io tasks list --quiet); do
    ctr --namespace k8s.io tasks delete --force "$id" || true
  done
  [[ -z $(ctr --namespace k8s.io tasks list --quiet) ]] || fail "some containers would not stop."
}

stop_everything() {
  stop_units slipway-{backup,certificates,kubelets,balancer-sync}.{timer,service} kubelet.service slipway-balancer.service
  # No pod has ever run unless kubeadm has.
  if [[ -e $state/attempt ]] && is_ours containerd.service; then
    systemctl start containerd
    remove_pods
    say "removing the cluster's network"
    remove_cluster_network
    rm "$state/attempt"
  fi
  stop_units containerd.service
}

unmount_volumes() {
  local folder busy
  for folder in /var/lib/kubelet/{pods,plugins} /run/{containerd,calico,cilium}; do
    if { was_found "$folder" && [[ $folder != /run/containerd ]]; } || eventually 5 unmount_all_in "$folder"; then continue; fi
    IFS= read -rd '' busy < <(mounts_in "$folder")
    fail "$busy is still mounted, so no file was removed. End what uses it, and run again."
  done
}

remove_files() {
  local path
  [[ ! -e /etc/firewalld/zones/slipway.xml ]] || touch "$state/firewalld-is-behind"
  rm -f "$state"/{member,applied,configured,encrypted,checksums,reboot,removals,backup.tar.gz}
  footprint | while read -r path; do was_found "$path" || remove_tree "$path"; done
  restore_originals
  footprint_folders | while read -r path; do was_found "$path" || rmdir "$path" 2>/dev/null || true; done
  for path in "$home" "$config" /run/slipway-kubectl; do remove_tree "$path"; done
  systemctl daemon-reload
}

restore_originals() {
  local path
  while read -r path; do
    [[ ! -f $state/originals$path && ! -L $state/originals$path ]] || cp -a --remove-destination "$state/originals$path" "$path"
  done <"$state/found"
}

give_services_back() {
  ! was_found containerd:enabled || systemctl enable --quiet containerd
  ! was_found containerd:active || systemctl restart containerd
  if [[ -e $state/firewalld-is-behind ]] && systemctl is-active --quiet firewalld; then firewall-cmd --reload; fi
  rm -f "$state/firewalld-is-behind"
}

# The owner file goes last, so that a teardown that was stopped can be run again.
release_host() {
  remove_tree "$state/unfinished"
  remove_tree "$state/undo"
  remove_tree "$state/edited"
  remove_tree "$state/originals"
  rm -f "$logs"/*.log "$state"/{owner,found,teardown.tar.gz} /run/slipway.lock
  rmdir "$logs" "$state" 2>/dev/null || true
}

owns_host || exit 0
begin
lock
refuse_if_protected
# The member file is the first to go, so a teardown that is run again never backs up half of a host.
if [[ $(value_in "$state/member" role) == control-plane ]]; then
  source "$scripts/lib/reset-backup.sh"
  back_up_before_reset
fi
say "stopping Kubernetes"
stop_everything
unmount_volumes
say "removing files"
remove_files
give_services_back
release_host
