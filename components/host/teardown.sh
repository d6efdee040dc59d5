# shellcheck shell=bash
# This step resets the host, and touches no other: it drains nothing, and leaves etcd's members alone. `kubeadm reset`
# is not used, since it edits those members, and deletes through a mount that it could not remove.
: "${scripts:?}" "${cni:?}" "${pod_subnets:?}" "${floating_address?}"
# Only a control plane is sent the first, and a state from before the protection does not send the second.
: "${backup_folder=}" "${lifted_protection=}"
source "$scripts/lib/step.sh"
source "$scripts/lib/footprint.sh"
source "$scripts/lib/data-directories.sh"
source "$scripts/lib/host-files.sh"
source "$scripts/lib/mounts.sh"
source "$scripts/lib/network.sh"
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/shims.sh"

# A stale state sends no $lifted_protection, or that of an earlier protection.
refuse_if_protected() {
  local protection
  protection=$(value_in "$state/owner" protected)
  if [[ -e $state/member && $protection && $protection != "$lifted_protection" ]]; then
    fail "it was not reset, as its cluster is protected. If this state is out of date, use the current one." \
      "To destroy the cluster, set protect to false and run pulumi up first."
  fi
}

# A unit may be the host's own: `prepare` may have stopped before it wrote Slipway's, or a teardown may have put it
# back.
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
  # These are the containers that the pod network could not clean up after, and any that a killed step left.
  for id in $(ctr --namespace k8s.io tasks list --quiet); do
    ctr --namespace k8s.io tasks delete --force "$id" || true
  done
  if [[ $(ctr --namespace k8s.io tasks list --quiet) ]]; then fail "some containers would not stop."; fi
}

hold=/run/systemd/system/containerd.service.d/slipway-reset.conf

# On Flatcar, systemd starts containerd again as soon as it stops (Upholds=). The condition names this process, so a
# teardown that is killed blocks no later start.
hold_containerd_down() {
  if [[ -z $(systemctl show --property UpheldBy --value containerd.service) ]]; then return 0; fi
  mkdir -p "${hold%/*}"
  printf '%s\n' '[Unit]' "ConditionPathExists=!/proc/$$" >$hold
  systemctl daemon-reload
}

release_containerd() {
  if [[ ! -e $hold ]]; then return 0; fi
  rm $hold
  systemctl daemon-reload
  systemctl reset-failed containerd.service 2>/dev/null || true
}

stop_everything() {
  stop_units slipway-{backup,certificates,kubelets,balancer-sync}.{timer,service} {kubelet,slipway-balancer}.service
  # No pod has ever run unless kubeadm has.
  if [[ -e $state/attempt ]] && is_ours containerd.service; then
    systemctl start containerd
    remove_pods
    # The kubelet made this cgroup for its pods, and never removes it.
    if systemctl is-active --quiet kubepods.slice; then systemctl stop kubepods.slice; fi
    say "removing the cluster's network"
    remove_cluster_network
    rm "$state/attempt"
  fi
  hold_containerd_down
  stop_units containerd.service
  if is_ours containerd.service; then end_forgotten_shims; fi
}

unmount_volumes() {
  local directory busy
  for directory in /var/lib/kubelet/{pods,plugins} /run/{containerd,calico,cilium}; do
    if was_found "$directory" && [[ $directory != /run/containerd ]]; then continue; fi
    if eventually 5 unmount_all_in "$directory"; then continue; fi
    IFS= read -rd '' busy < <(mounts_in "$directory")
    fail "$busy is still mounted, so no file was removed. End what uses it, and run again."
  done
}

# Only the links are Slipway's. An operator may have put files of their own there since the host was claimed.
remove_links_for_people() {
  if [[ $(readlink /usr/local/bin/etcdctl) == "$home/bin/etcdctl" ]]; then rm /usr/local/bin/etcdctl; fi
  if [[ $(readlink /root/.kube/config) == /etc/kubernetes/admin.conf && -e $state/linked-kubeconfig ]]; then
    rm /root/.kube/config
    rmdir /root/.kube 2>/dev/null || true
  fi
  rm -f "$state/linked-kubeconfig"
}

# A host that was taken over has lists of what its first tool made. Packages, users and sysctls stay.
remove_the_old_tools_files() {
  local path address
  if [[ ! -e $takeover/to-remove ]]; then return 0; fi
  while read -r path; do remove_tree "$path"; done <"$takeover/to-remove"
  for path in $(existing /etc/{resolv.conf,systemd/resolved.conf.d/kubespray.conf,NetworkManager/conf.d/dns.conf} \
    /etc/dhcp/dhclient.conf); do
    for address in $(<"$takeover/dns-addresses"); do
      if ! grep -qwF "$address" "$path"; then continue; fi
      address=${address//./\\.}
      sed -E "/^nameserver\s+$address\s*\$/d; s/\b$address\b[, ]*//" "$path" >"$work/resolver"
      cat "$work/resolver" >"$path"
    done
  done
  if ! grep -q /etcd-ca.crt "$takeover/to-remove"; then return 0; fi
  if has update-ca-trust; then update-ca-trust; else update-ca-certificates --fresh; fi
}

remove_files() {
  local path
  if [[ -e /etc/firewalld/zones/slipway.xml ]]; then touch "$state/firewalld-is-behind"; fi
  if [[ -e /etc/fapolicyd/rules.d/80-slipway.rules ]]; then touch "$state/fapolicyd-is-behind"; fi
  rm -f "$takeover/begun"
  rm -f "$state"/{member,applied,configured,encrypted,authority,checksums,reboot,removals,backup.tar.gz,snapshot.db}
  take_back_all_host_files
  remove_links_for_people
  remove_the_old_tools_files
  footprint | while read -r path; do
    if ! was_found "$path"; then remove_tree "$path"; fi
  done
  restore_originals
  unmount_data_directories
  footprint_directories | while read -r path; do
    if ! was_found "$path"; then rmdir "$path" 2>/dev/null || true; fi
  done
  for path in "$home" "$config" /run/slipway-{kubectl,checked-proxies}; do remove_tree "$path"; done
  systemctl daemon-reload
}

restore_originals() {
  local path
  while read -r path; do
    if [[ -f $state/originals$path || -L $state/originals$path ]]; then
      cp -a --remove-destination "$state/originals$path" "$path"
    fi
  done <"$state/found"
}

give_services_back() {
  release_containerd
  if was_found containerd:enabled; then systemctl enable --quiet containerd; fi
  if was_found containerd:active; then systemctl restart containerd; fi
  if [[ -e $state/firewalld-is-behind ]] && systemctl is-active --quiet firewalld; then firewall-cmd --reload; fi
  if [[ -e $state/fapolicyd-is-behind ]]; then systemctl try-restart fapolicyd; fi
  rm -f "$state"/{firewalld,fapolicyd}-is-behind
}

# The owner file goes last, so that a teardown that was stopped can be run again.
release_host() {
  remove_tree "$state/unfinished"
  remove_tree "$state/undo"
  remove_tree "$state/edited"
  remove_tree "$state/originals"
  remove_tree "$takeover"
  rm -f "$logs"/*.log "$state"/{owner,found,teardown.tar.gz} /run/slipway.lock
  rmdir "$logs" "$state" 2>/dev/null || true
}

if ! owns_host; then exit 0; fi
begin
lock
if is_being_taken_over && [[ ! -e $takeover/to-remove || -e $takeover/begun ]]; then
  say "it was not reset, as it is in a cluster that Slipway has not taken over"
  exit 0
fi
refuse_if_protected
# The member file is the first to go, so a teardown that is run again never backs up half of a host.
role=$(value_in "$state/member" role)
if runs_etcd || runs_api_server; then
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
