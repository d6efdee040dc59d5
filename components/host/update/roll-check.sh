# shellcheck shell=bash
# Before any node is drained, this step checks that the cluster is healthy and that no drain would lose a pod. It also
# takes the backup for an upgrade or a new mode of kube-proxy.
: "${scripts:?}" "${kubernetes_version:?}" "${kubeadm_seconds:?}" "${awaits_network:?}" "${takes_backup:?}"
declare -a nodes control_plane_ips etcd_ips to_drain to_admit
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/admission.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/backup.sh"

cluster_is_healthy() {
  local name ip
  list_nodes admin || return
  read_etcd || return
  for name in "${nodes[@]}"; do is_healthy_node "$name" || return; done
  for ip in "${etcd_ips[@]}"; do
    if ! grep -qxF "$ip" "$work/healthy"; then
      echo "etcd at $ip is not healthy"
      return 1
    fi
  done
  for ip in "${control_plane_ips[@]}"; do
    if ! answers_ok "$(bracketed "$ip"):6443/readyz" 2>/dev/null; then
      echo "the API server at $ip is not ready"
      return 1
    fi
  done
}

# The state cannot know of an upgrade that was made by hand.
check_versions() {
  local name live minor=${kubernetes_version%.*}
  while IFS='|' read -r name _ live _; do
    live=${live#v}
    if ! is_at_most "$live" "$kubernetes_version"; then
      fail "$name runs $live, which is newer than $kubernetes_version. Set kubernetesVersion to that."
    elif [[ " ${nodes[*]} " == *" $name "* ]] && ((${minor#*.} - $(cut -d . -f 2 <<<"$live") > 1)); then
      fail "$name runs $live, more than a minor behind $kubernetes_version. Remove it, and add it again."
    fi
  done <"$work/nodes"
}

begin
lock
# Both lists leave out the hosts whose update is in progress, so either may be empty.
if ! etcd_is_separate; then etcd_ips=("${control_plane_ips[@]}"); fi
say "checking the cluster's health"
wait_for_api "$kubeadm_seconds"
eventually 60 cluster_is_healthy || fail "$(tail -n 1 "$work/try"). Fix that first, or mark the node lost."
check_versions
# A cluster of one node is never drained.
if (($(wc -l <"$work/nodes") > 1)); then
  for name in "${to_drain[@]}"; do refuse_unmanaged_pods "$name"; done
  refuse_unadmitted_pods "${to_admit[@]}"
fi
if [[ $takes_backup == true ]]; then back_up_for_a_change; fi
