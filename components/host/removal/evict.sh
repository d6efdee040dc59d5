# shellcheck shell=bash
# This step removes nodes from the cluster: the $dead at once, the $live after a drain. It does not touch their hosts.
# $new_ips has those of the dead that were rebuilt, with the address at which each is to join again.
# As the step `drain-leaving`, it ends after the drains, so that the API servers in $to_stop can stop.
: "${scripts:?}" "${node:?}" "${marks?}" "${forced?}" "${drain_seconds:?}" "${kubeadm_seconds:?}" "${nonce:?}"
: "${forgotten=}" "${to_stop=}"
declare -a dead live
declare -A ips new_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/handover.sh"
source "$scripts/lib/running.sh"

run="$nonce ${dead[*]} ${live[*]}"

is_forced() { [[ " $forced " == *" $1 "* ]]; }
has_node() { line_of "$1" >/dev/null; }
is_down() { [[ $(line_of "$1") == "$1|Unknown|"* ]]; }

# find_member sets $member_id, $member_ip and $is_learner. One that never started has only its address.
find_member() {
  local name
  while read -r member_id name member_ip is_learner; do
    if [[ $name == "$1" || ($name == - && $member_ip == "${ips[$1]}") ]]; then return 0; fi
  done <"$work/members"
  return 1
}

# The stack file and the state can both be wrong, and a pod that is force-deleted while it runs is started twice.
confirm_dead_nodes() {
  local name confirmed=()
  find_running_nodes "${dead[@]}"
  for name in "${dead[@]}"; do
    if [[ -z ${new_ips[$name]:-} ]]; then
      if runs "$name" || { find_member "$name" && grep -qxF "$member_ip" "$work/healthy"; }; then
        fail "$name is marked lost, and it is running, so it was not removed." \
          "Take lost off its entry, or switch it off."
      fi
      confirmed+=("$name")
    elif etcd_is_separate && find_member "$name" && grep -qxF "${new_ips[$name]}" "$work/healthy"; then
      say "$name has joined again already"
    elif ! runs "$name"; then
      confirmed+=("$name")
    elif [[ $(ip_of "$name") == "${new_ips[$name]}" ]]; then
      say "$name has joined again already"
    else
      say "the old machine of $name still runs"
      live+=("$name")
    fi
  done
  dead=("${confirmed[@]}")
}

require_quorum_without() {
  if [[ $is_learner == true ]]; then return 0; fi
  eventually 30 can_remove "$member_ip" ||
    fail "etcd would lose its quorum without $1, as these are unhealthy: $(unhealthy_members)." \
      "Fix them, or mark them lost."
}

refuse_local_volumes() {
  local volumes fields='{.spec.claimRef.namespace}/{.spec.claimRef.name}'
  fields+=' {.spec.nodeAffinity.required.nodeSelectorTerms[*].*[*].values[*]} {"\n"}'
  volumes=$(admin get pv -o "jsonpath={range .items[?(@.status.phase==\"Bound\")]}$fields{end}" |
    { grep -F -- " $1 " || true; } | cut -d ' ' -f 1 | tr '\n' ' ')
  if [[ $volumes ]]; then
    fail "$1 has the local volumes of these claims: ${volumes:0:300}- move their data, or add $1 to forceDrain."
  fi
}

check() {
  if find_member "$1"; then
    require_quorum_without "$1"
    if [[ " $forgotten " == *" $1 "* ]]; then
      eventually 60 is_forgotten "$member_ip" ||
        fail "$1 was not removed: $(tail -n 1 "$work/try") Run pulumi up with no --target or --exclude."
    fi
  fi
  if is_forced "$1" || ! has_node "$1"; then return; fi
  if is_down "$1" && [[ $(read_node_field "$1" '{.metadata.annotations.slipway/leaving}') != "$nonce" ]]; then
    fail "$1 is down, and cannot be drained. Put its entry back with lost: true, or add it to forceDrain."
  fi
  refuse_local_volumes "$1"
  refuse_unmanaged_pods "$1"
}

# is_forgotten IP: says whether every API server that stays has been told to do without that member.
is_forgotten() {
  local name flags
  admin -n kube-system get pods -l component=kube-apiserver \
    -o 'jsonpath={range .items[*]}{.spec.nodeName} {.spec.containers[0].command}{"\n"}{end}' >"$work/flags" || return
  while read -r name flags; do
    if [[ " ${live[*]} " != *" $name "* && $flags == *"$(client_urls "$1")"* ]]; then
      echo "the API server of $name still uses it."
      return 1
    fi
  done <"$work/flags"
}

remove_member() {
  eventually 30 read_etcd
  if ! find_member "$1"; then return 0; fi
  require_quorum_without "$1"
  say "removing $1 from etcd"
  # These only spare requests, so their failure stops no removal.
  if grep -qxF "$member_ip" "$work/healthy"; then
    if ! etcd_is_separate; then let_load_balancers_learn; fi
    move_leader_off "$member_id" "${dead[@]}" "${live[@]}" || true
    if ! etcd_is_separate; then (leave_the_service "$member_ip") || true; fi
  elif [[ $is_learner == false ]]; then
    outwait_the_dead_connection || true
  fi
  # etcd refuses for a few seconds after any change of its members.
  eventually 60 member_is_gone "$1" || fail "etcd would not remove $1: $(tail -n 1 "$work/try")"
}

member_is_gone() {
  if etcdctl member remove "$member_id"; then return 0; fi
  read_etcd || return
  ! find_member "$1"
}

# The pods go too: kubeadm finds etcd's members by them, and a successor of the same name would inherit them.
remove_node() {
  say "deleting the Node $1"
  eventually 60 admin delete node "$1" --ignore-not-found --wait=false
  eventually 60 admin delete pods --all-namespaces --field-selector "spec.nodeName=$1" --force --wait=false
}

# `stop-api-server` acts only on a Node with this annotation. Its kubelet pauses then, so the Node may seem to be down.
let_api_servers_stop() {
  local name
  eventually 60 is_healthy kube-apiserver || fail "its own API server is not ready, so no other may stop. Fix it first."
  let_load_balancers_learn
  for name in $to_stop; do
    if has_node "$name"; then eventually 30 admin annotate node "$name" --overwrite "slipway/leaving=$nonce"; fi
  done
}

begin
lock
# `pulumi up --replace` runs a saved step again, and its nodes may have joined again since.
if grep -qsxF "$run" "$state/removals"; then
  report "marks=$marks"
  exit
fi
eventually 60 is_healthy etcd ||
  fail "etcd has no quorum. Bring a member back; or, if only one is left, set recoverFrom to its name."
wait_for_api "$kubeadm_seconds"
eventually 30 read_etcd
confirm_dead_nodes
for name in "${dead[@]}"; do remove_member "$name"; done
for name in "${dead[@]}"; do remove_node "$name"; done
eventually 30 read_etcd
eventually 30 list_nodes admin
for name in "${live[@]}"; do check "$name"; done
# All are cordoned first, so that no pod moves to a node that leaves next.
for name in "${live[@]}"; do
  if has_node "$name"; then eventually 30 cordon "$name"; fi
done
for name in "${live[@]}"; do
  if ! has_node "$name" || is_down "$name"; then continue; fi
  if is_forced "$name"; then drain "$name" --force=true; else drain "$name" --force=false; fi
done
if [[ $to_stop ]]; then
  let_api_servers_stop
  exit
fi
for name in "${live[@]}"; do
  if etcd_is_separate && has_node "$name"; then let_load_balancers_learn; fi
  remove_member "$name"
  remove_node "$name"
done
echo "$run" >>"$state/removals"
report "marks=$marks"
