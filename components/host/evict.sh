# shellcheck shell=bash
# Takes nodes out of the cluster: the $dead at once, the $live after a drain. Their hosts are not touched.
# $new_ips has those of the dead that were rebuilt, with the address at which each is to join again.
: "${scripts:?}" "${node:?}" "${marks?}" "${forced?}" "${drain_seconds:?}" "${kubeadm_seconds:?}" "${nonce:?}"
declare -a dead live
declare -A ips new_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/running.sh"

run="$nonce ${dead[*]} ${live[*]}"

is_forced() { [[ " $forced " == *" $1 "* ]]; }
is_down() { [[ $(line_of "$1") == "$1|Unknown|"* ]]; }

# Sets $member_id, $member_ip and $is_learner. One that never started has only its address.
find_member() {
  local name
  while read -r member_id name member_ip is_learner; do
    [[ $name != "$1" && ($name != - || $member_ip != "${ips[$1]}") ]] || return 0
  done <"$work/members"
  return 1
}

# The stack file and the state can both be wrong, and a pod that is force-deleted while it runs is started twice.
keep_only_the_truly_dead() {
  local name truly_dead=()
  find_running_nodes "${dead[@]}"
  for name in "${dead[@]}"; do
    if [[ -z ${new_ips[$name]:-} ]]; then
      if runs "$name" || { find_member "$name" && grep -qxF "$member_ip" "$work/healthy"; }; then
        fail "$name is marked lost, and it is running, so it was not removed. Take lost off its entry, or switch it off."
      fi
      truly_dead+=("$name")
    elif ! runs "$name"; then
      truly_dead+=("$name")
    elif [[ $(ip_of "$name") == "${new_ips[$name]}" ]]; then
      say "$name has joined again already"
    else
      say "the old machine of $name still runs"
      live+=("$name")
    fi
  done
  dead=("${truly_dead[@]}")
}

require_quorum_without() {
  [[ $is_learner == true ]] || eventually 30 can_remove "$member_ip" ||
    fail "etcd would lose its quorum without $1, as these are unhealthy: $(unhealthy_members). Mend them, or mark them lost."
}

refuse_local_volumes() {
  local volumes
  volumes=$(admin get pv -o jsonpath='{range .items[?(@.status.phase=="Bound")]}{.spec.claimRef.namespace}/{.spec.claimRef.name} {.spec.nodeAffinity.required.nodeSelectorTerms[*].*[*].values[*]} {"\n"}{end}' |
    { grep -F -- " $1 " || true; } | cut -d ' ' -f 1 | tr '\n' ' ')
  [[ -z $volumes ]] || fail "$1 has the local volumes of these claims: ${volumes:0:300}- move their data, or add $1 to forceDrain."
}

check() {
  ! find_member "$1" || require_quorum_without "$1"
  if is_forced "$1" || ! line_of "$1"; then return; fi
  ! is_down "$1" || fail "$1 is down, and cannot be drained. Put its entry back with lost: true, or add it to forceDrain."
  refuse_local_volumes "$1"
  refuse_unmanaged_pods "$1"
}

# A balancer that knew only of those that leave could never learn of this one.
let_balancers_learn() {
  systemctl is-active --quiet slipway-balancer || return 0
  local age=$(($(date +%s) - $(stat -c %Y "$state/member")))
  ((age < 0 || age > 90)) || sleep $((90 - age))
}

remove_member() {
  local own_id
  eventually 30 read_etcd
  find_member "$1" || return 0
  require_quorum_without "$1"
  say "removing $1 from etcd"
  if grep -qxF "$member_ip" "$work/healthy"; then
    let_balancers_learn
    # It fails unless that member leads, and then spares the others an election.
    own_id=$(grep -F " $node " "$work/members" | cut -d ' ' -f 1)
    etcd_url="https://$(bracketed "$member_ip"):2379" etcdctl move-leader "$own_id" &>/dev/null || true
  fi
  # etcd refuses for a few seconds after any change of its members.
  eventually 60 member_is_gone "$1" || fail "etcd would not remove $1: $(tail -n 1 "$work/try")"
}

member_is_gone() { etcdctl member remove "$member_id" || { read_etcd && ! find_member "$1"; }; }

# Its pods too: kubeadm finds etcd's members by them, and a successor of the same name would inherit them.
remove_node() {
  say "deleting the Node $1"
  eventually 60 admin delete node "$1" --ignore-not-found --wait=false
  eventually 60 admin delete pods --all-namespaces --field-selector "spec.nodeName=$1" --force --wait=false
}

begin
lock
# `pulumi up --replace` runs a saved step again, and its nodes may have joined again since.
if grep -qsxF "$run" "$state/removals"; then
  report "marks=$marks"
  exit
fi
eventually 60 is_healthy etcd ||
  fail "etcd has no quorum. Bring a control plane back; or, if this is the only one left, set recoverFrom to $node."
wait_for_api "$kubeadm_seconds"
eventually 30 read_etcd
keep_only_the_truly_dead
for name in "${dead[@]}"; do remove_member "$name"; done
for name in "${dead[@]}"; do remove_node "$name"; done
eventually 30 read_etcd
eventually 30 list_nodes admin
for name in "${live[@]}"; do check "$name"; done
# All at once, so that no pod moves to a node that leaves next.
for name in "${live[@]}"; do ! line_of "$name" || eventually 30 cordon "$name"; done
for name in "${live[@]}"; do
  if line_of "$name" && ! is_down "$name"; then drain "$name" "--force=$(is_forced "$name" && echo true || echo false)"; fi
done
for name in "${live[@]}"; do
  remove_member "$name"
  remove_node "$name"
done
echo "$run" >>"$state/removals"
report "marks=$marks"
