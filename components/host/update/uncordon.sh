# shellcheck shell=bash
# This step ends the update of $target, once the cluster sees it healthy and changed, and the pods that it had are Ready
# again.
: "${scripts:?}" "${target:?}" "${mark:?}" "${record:?}" "${kubernetes_version:?}" "${old_boot?}" "${api_ip?}"
: "${kubeadm_seconds:?}" "${awaits_network:?}" "${ready_seconds:?}" "${forced?}" "${batch?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/workloads.sh"

is_back() {
  local version boot
  list_nodes admin || return
  is_healthy_node "$target" || return
  IFS='|' read -r _ _ version boot _ < <(line_of "$target")
  if [[ $version != "v$kubernetes_version" ]]; then
    echo "$target still reports $version"
    return 1
  elif [[ $old_boot && $boot == "$old_boot" ]]; then
    echo "$target has not rebooted"
    return 1
  elif [[ $api_ip ]] && ! answers_ok "$(bracketed "$api_ip"):6443/readyz"; then
    echo "the API server of $target is not ready"
    return 1
  fi
}

# list_awaited lists the workloads of all nodes that this rolling update has finished, in $work/awaited. While another
# node of the batch is cordoned, a pod may have nowhere to go. The list is then empty, and the last of the batch waits
# for all.
list_awaited() {
  local name cordoned rolled workloads of=.metadata.annotations.slipway
  admin get nodes >"$work/notes" \
    -o "jsonpath={range .items[*]}{.metadata.name}|{$of/cordoned}|{$of/rolled}|{$of/workloads}{\"\\n\"}{end}" || return
  : >"$work/awaited"
  while IFS='|' read -r name cordoned rolled workloads; do
    if [[ $cordoned && " $batch " == *" $name "* ]]; then
      : >"$work/awaited"
      return 0
    elif [[ $rolled == "$mark" && $workloads ]]; then
      if [[ " $forced " == *" $name "* ]]; then workloads=''; fi
      echo "$name $workloads" >>"$work/awaited"
    fi
  done <"$work/notes"
}

pods_are_back() { list_awaited && all_have_their_pods; }

begin
say "waiting for $target to be healthy"
eventually "$kubeadm_seconds" is_back || fail "$(tail -n 1 "$work/try"). It stays cordoned: fix it, and run again."
eventually 30 admin annotate node "$target" --overwrite "slipway/rolled=$mark" slipway/drained-
eventually 30 uncordon "$target"
wait_with_progress "$ready_seconds" pods_are_back || fail "$(tail -n 1 "$work/try")$(last_warning)." \
  "The update stops here. Fix that workload, or add that node to forceDrain, and run again."
mapfile -t finished < <(cut -d ' ' -f 1 "$work/awaited")
if ((${#finished[@]} > 0)); then eventually 30 admin annotate nodes "${finished[@]}" slipway/workloads-; fi
say "$target is updated"
report "$record"
