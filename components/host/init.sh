# shellcheck shell=bash
# Founds the cluster, once. No node can join before this has finished, so an unfinished attempt holds nothing of value.
: "${scripts:?}" "${record:?}" "${kubeadm_config:?}" "${kubeadm_seconds:?}" "${control_plane_ips:?}"
: "${certificate_names:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"

found_cluster() {
  printf '%s' "$kubeadm_config" | put "$config/kubeadm.yaml" 600
  [[ $(value_in "$state/attempt" by) != join ]] || fail "it has begun to join an earlier cluster. Destroy the stack first."
  [[ ! -e $state/attempt ]] || set_attempt_aside
  start_balancer
  run_kubeadm init --config "$config/kubeadm.yaml" --skip-token-print
  eventually 60 revoke_join_credentials
  become_member "names=$certificate_names"
}

begin
lock
if [[ -e $state/member ]]; then require_same_record; else found_cluster; fi
say "the cluster is founded"
report "$(<"$state/member")"
