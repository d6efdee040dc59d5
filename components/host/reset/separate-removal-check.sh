# shellcheck shell=bash
# This step runs just before the teardown of a control plane or a member of a separate etcd, unless the whole cluster is
# being destroyed. It fails unless the host has left both the API and etcd.
: "${scripts:?}" "${node:?}" "${role:?}" "${ip:?}"
declare -a member_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/static-pods.sh"

has_left_the_api() {
  local found
  if [[ ! -e $state/member ]] || ! has_node_object; then return 0; fi
  found=$(from_this_node get node "$node" --ignore-not-found -o name --request-timeout 5s) || return
  if [[ $found ]]; then fail "it was not reset, as it is still in the cluster. $remedy"; fi
}

has_left_etcd() {
  local members
  if ! runs_etcd || [[ ! -d /var/lib/etcd/member ]]; then return 0; fi
  if [[ ${member_ips[*]} ]] && members=$(etcdctl_at "$(client_urls "${member_ips[@]}")" member list); then
    if [[ $members != *", https://$(bracketed "$ip"):2380, "* ]]; then return 0; fi
    fail "it was not reset, as it is still a member of etcd. $remedy"
  fi
  # The members that this step knew may have left in the same run. etcd itself says why it has stopped.
  crictl logs --tail 100 "$(container_of etcd --all)" &>"$work/etcd" || return
  grep -q 'has been permanently removed from the cluster' "$work/etcd"
}

remedy="To remove it, delete its entry and run pulumi up with no flag."
if ! owns_host; then exit 0; fi
if ! eventually 60 has_left_the_api || ! eventually 60 has_left_etcd; then
  fail "it was not reset, as nobody says that it has left. Run again, or give it its entry with lost: true."
fi
# It has left, so the cluster's protection no longer covers it.
sed -i '2,$d' "$state/owner"
