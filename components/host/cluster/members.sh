# shellcheck shell=bash
# After the joins, this step revokes their credentials, and gives each Node its labels and taints. It reports the Nodes
# that the stack file does not list, and leaves them alone.
# $node_objects is a List of Nodes, applied server-side, so a label that is left out is removed. A Node's taints are
# one list that controllers write too, so Slipway's own are remembered in an annotation and changed one by one.
: "${scripts:?}" "${ca:?}" "${node_objects:?}" "${kubeadm_seconds:?}"
declare -A taints joined_with
declare -a control_planes
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/etcd.sh"

declare -A applied=() present=()
read_nodes() {
  local name ours all annotations fields='{.metadata.name}|{.metadata.annotations.slipway/taints}'
  fields+='|{range .spec.taints[*]} {.key}={.value}:{.effect}{end}|{.metadata.annotations}'
  admin get nodes -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}" >"$work/nodes" || return
  while IFS='|' read -r name ours all annotations; do
    # This step has never reached that Node, so Slipway's taints are those that it joined with.
    if [[ $annotations != *'"slipway/taints":'* ]]; then ours=${joined_with[$name]:-}; fi
    applied[$name]=$ours present[$name]="${all//=:/:} "
  done <"$work/nodes"
  for name in "${!taints[@]}"; do
    if [[ -z ${present[$name]:-} ]]; then
      echo "There is no Node $name."
      return 1
    fi
  done
}

set_taints() {
  local name=$1 taint noted=${applied[$1]}
  for taint in ${taints[$name]}; do
    if [[ ${present[$name]} != *" $taint "* && " $noted " != *" $taint "* ]]; then noted+=" $taint"; fi
  done
  # The annotation comes first: if this step fails and the edit is reverted, the next run must know the taint as its
  # own.
  if [[ $noted != "${applied[$name]}" ]]; then
    eventually 30 admin annotate node "$name" --overwrite --field-manager slipway "slipway/taints=${noted# }"
  fi
  for taint in ${applied[$name]}; do
    if [[ " ${taints[$name]} " != *" $taint "* && ${present[$name]} == *" $taint "* ]]; then
      eventually 30 admin taint node "$name" "${taint%%[=:]*}:${taint##*:}-"
    fi
  done
  for taint in ${taints[$name]}; do
    if [[ ${present[$name]} != *" $taint "* ]]; then eventually 30 admin taint node "$name" --overwrite "$taint"; fi
  done
}

begin
lock
require_ca "$ca"
wait_for_api "$kubeadm_seconds"
eventually 60 revoke_join_credentials
say "setting labels and taints"
again="If it was removed, delete its entry, run up, and add it again."
eventually 60 read_nodes || fail "$(tail -n 1 "$work/try") $again If only its Node was deleted, restart its kubelet."
eventually 60 etcdctl member list
for name in "${control_planes[@]}"; do
  grep -qF ", $name, " "$work/try" || fail "$name is no member of etcd. $again"
done
for name in "${!taints[@]}"; do set_taints "$name"; done
eventually 60 apply_own "$node_objects"
for name in "${!present[@]}"; do
  if [[ ! -v taints[$name] ]]; then echo "$name"; fi
done >"$work/unmanaged"
report "others=$(sort "$work/unmanaged" | tr '\n' ' ')"
