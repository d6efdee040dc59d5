# shellcheck shell=bash
# Founds the cluster, once. No node can join before this has finished, so an unfinished attempt holds nothing of value.
: "${scripts:?}" "${record:?}" "${kubeadm_config:?}" "${kubeadm_seconds:?}" "${control_plane_ips:?}"
: "${backup_sha256?}" "${encrypts:?}" "${adopts:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/restore.sh"
source "$scripts/lib/encryption.sh"
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/kube-vip.sh"

# Its pod starts again, and the address is gone meanwhile.
hand_over_kube_vip() {
  local old
  [[ ${kube_vip?} ]] || return 0
  old=$(container_of kube-vip)
  place_kube_vip admin.conf
  is_replaced() { [[ $(container_of kube-vip) != @(|"$old") ]] && admin get --raw /readyz; }
  eventually "$kubeadm_seconds" is_replaced || fail "kube-vip did not take the API's address again."
}

# Beside etcd, since kubeadm makes its keys on one core. Its init reuses them, or says what is wrong.
found_etcd_and_pki() {
  local pki
  kubeadm init phase certs all --config "$work/kubeadm.yaml" &
  pki=$!
  found_etcd
  wait "$pki" || true
}

found_cluster() {
  printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
  [[ $(value_in "$state/attempt" by) != join ]] || fail "it has begun to join an earlier cluster. Destroy the stack first."
  refuse_unknown_data
  [[ ! -e $state/attempt ]] || set_attempt_aside
  # A restore checks once it has put the backup's files back.
  if [[ -z $backup_sha256 ]]; then require_needed_files; fi
  start_balancer
  write_patches
  if [[ $backup_sha256 ]]; then record+=$'\n'"backup=$backup_sha256"; fi
  note_attempt
  if [[ $backup_sha256 ]]; then unpack_backup; else found_etcd_and_pki; fi
  [[ $encrypts == false ]] || make_first_key
  place_kube_vip super-admin.conf
  run_kubeadm init --config "$work/kubeadm.yaml" --skip-token-print
  [[ -z $backup_sha256 ]] || eventually 60 forget_old_hosts
  # The backup may be from before its cluster encrypted them.
  [[ -z $backup_sha256 || $encrypts == false ]] || eventually 60 rewrite_secrets || say "some restored Secrets are not encrypted yet"
  eventually 60 revoke_join_credentials
  hand_over_kube_vip
  become_member
}

begin
lock
if has_finished; then
  require_same_origin
  require_same_record
else
  found_cluster
fi
rm -f "$state/backup.tar.gz"
say "the cluster is founded"
report_membership
# The same backup may have another path by now.
if [[ $backup_sha256 ]]; then report restored=true "$(grep ^restoreFrom= <<<"$record")"; fi
