# shellcheck shell=bash
# This step bootstraps the cluster, once. No node can join before it ends, so an unfinished attempt holds no data.
# Where etcd is separate, it runs by now, and the step `etcd-ca` has made or restored the CAs.
: "${scripts:?}" "${record:?}" "${kubeadm_config:?}" "${kubeadm_seconds:?}" "${control_plane_ips:?}"
: "${backup_sha256?}" "${encrypts:?}" "${adopts:?}" "${fixed_keys:?}" "${this_run:?}" "${has_balancer:?}" "${ip:?}"
: "${kubelet_patch?}" "${own_kubelet_keys?}" "${kube_vip?}"
declare -a nodes upstream_dns cluster_dns
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/restore.sh"
source "$scripts/lib/encryption.sh"
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/kube-vip.sh"

# kube_vip_has_restarted OLD_CONTAINER
kube_vip_has_restarted() { [[ $(container_of kube-vip) != @(|"$1") ]] && admin get --raw /readyz; }

# kube-vip's pod starts again, and the API's address is gone meanwhile.
switch_kube_vip_to_admin_conf() {
  local old
  if [[ -z $kube_vip ]]; then return 0; fi
  old=$(container_of kube-vip)
  place_kube_vip admin.conf
  eventually "$kubeadm_seconds" kube_vip_has_restarted "$old" || fail "kube-vip did not take the API's address again."
}

# The two run in parallel, since kubeadm makes its keys on one core. Its init reuses them, or says what is wrong.
bootstrap_etcd_and_pki() {
  local pki
  kubeadm init phase certs all --config "$work/kubeadm.yaml" &
  pki=$!
  bootstrap_etcd
  wait "$pki" || true
}

start_stacked_etcd() {
  if [[ $backup_sha256 ]]; then unpack_backup; else bootstrap_etcd_and_pki; fi
}

bootstrap_cluster() {
  local is_separate=false
  if grep -q '^role=api-server' <<<"$record"; then is_separate=true; fi
  printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
  if [[ $(value_in "$state/attempt" by) == join ]]; then
    fail "it has begun to join an earlier cluster. Destroy the stack first."
  fi
  refuse_unknown_data
  if [[ $is_separate == true ]]; then
    [[ -e $config/authorities ]] || fail "it has no CAs. Run pulumi up with no --target or --exclude."
    # The objects of an earlier attempt are still in etcd.
    require_same_record
  elif [[ -e $config/authorities ]]; then
    fail "an earlier run began this cluster with a separate etcd. Put that back, or run pulumi destroy first."
  fi
  if [[ -e $state/attempt && $(value_in "$state/attempt" by) != etcd ]]; then set_attempt_aside; fi
  # A restore checks once it has put the backup's files back.
  if [[ -z $backup_sha256 || $is_separate == true ]]; then require_needed_files; fi
  start_load_balancer
  write_patches
  patch_shutdown
  if [[ $backup_sha256 ]]; then record+=$'\n'"backup=$backup_sha256"; fi
  note_attempt
  if [[ $is_separate == false ]]; then start_stacked_etcd; fi
  if [[ $encrypts == true ]]; then make_first_key; fi
  place_kube_vip super-admin.conf
  run_kubeadm init --config "$work/kubeadm.yaml" --skip-token-print
  if [[ $backup_sha256 ]]; then eventually 60 remove_old_nodes; fi
  # The backup may be from before its cluster encrypted them.
  if [[ $backup_sha256 && $encrypts == true ]]; then
    eventually 60 rewrite_secrets || say "some restored Secrets are not encrypted yet"
  fi
  eventually 60 revoke_join_credentials
  switch_kube_vip_to_admin_conf
  mark_as_joined
}

begin
lock
if has_finished; then
  require_same_origin
  require_same_record
else
  bootstrap_cluster
fi
rm -f "$state/backup.tar.gz"
say "the cluster is bootstrapped"
report_joined_node
# The same backup may have another path by now.
if [[ $backup_sha256 ]]; then report restored=true "$(grep ^restoreFrom= <<<"$record")"; fi
