# shellcheck shell=bash
# Founds the cluster, once. No node can join before this has finished, so an unfinished attempt holds nothing of value.
: "${scripts:?}" "${record:?}" "${kubeadm_config:?}" "${kubeadm_seconds:?}" "${control_plane_ips:?}"
: "${backup_sha256?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/restore.sh"

found_cluster() {
  printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
  [[ $(value_in "$state/attempt" by) != join ]] || fail "it has begun to join an earlier cluster. Destroy the stack first."
  [[ ! -e $state/attempt ]] || set_attempt_aside
  start_balancer
  write_kubelet_patch
  note_attempt
  [[ -z $backup_sha256 ]] || unpack_backup
  run_kubeadm init --config "$work/kubeadm.yaml" --skip-token-print
  [[ -z $backup_sha256 ]] || eventually 60 forget_old_hosts
  eventually 60 revoke_join_credentials
  become_member
}

begin
lock
if [[ -e $state/member ]]; then require_same_record; else found_cluster; fi
rm -f "$state/backup.tar.gz"
say "the cluster is founded"
report_membership
