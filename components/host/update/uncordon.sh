# shellcheck shell=bash
# This step ends the update of $target, once the cluster sees it healthy and changed, and the pods that it had are Ready
# again.
: "${scripts:?}" "${target:?}" "${mark:?}" "${record:?}" "${kubernetes_version:?}" "${old_boot?}" "${api_ip?}"
: "${kubeadm_seconds:?}" "${awaits_network:?}" "${ready_seconds:?}" "${forced?}" "${batch?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/comeback.sh"
source "$scripts/lib/workloads.sh"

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
await_comeback
eventually 30 admin annotate node "$target" --overwrite "slipway/rolled=$mark" slipway/drained-
eventually 30 uncordon "$target"
wait_with_progress "$ready_seconds" pods_are_back || fail "$(tail -n 1 "$work/try")$(last_warning)." \
  "The update stops here. Fix that workload, or add that node to forceDrain, and run again."
mapfile -t finished < <(cut -d ' ' -f 1 "$work/awaited")
if ((${#finished[@]} > 0)); then eventually 30 admin annotate nodes "${finished[@]}" slipway/workloads-; fi
say "$target is updated"
report "$record"
