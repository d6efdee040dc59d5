# shellcheck shell=bash
# This step drains $target for a rolling update. It takes no lock, since the drains of a batch run side by side.
: "${scripts:?}" "${target:?}" "${mark:?}" "${record:?}" "${force:?}" "${drain_seconds:?}" "${kubernetes_version:?}"
declare -a updated_first
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/admission.sh"
source "$scripts/lib/workloads.sh"

# No kubelet may be newer than an API server.
are_upgraded() {
  local name version
  list_nodes admin || return
  for name in "${updated_first[@]}"; do
    IFS='|' read -r _ _ version _ < <(line_of "$name") || continue
    if ! is_at_most "$kubernetes_version" "${version#v}"; then
      echo "the control plane $name runs $version, and must be upgraded before $target."
      return 1
    fi
  done
}

read_rolled_mark() { admin get node "$target" -o 'jsonpath={.metadata.annotations.slipway/rolled}' >"$work/rolled"; }

stale=()
begin
wait_for_api 60
eventually 30 are_upgraded || fail "$(tail -n 1 "$work/try")"
eventually 30 read_rolled_mark
if [[ $(<"$work/rolled") == "$mark" ]]; then
  say "$target has been updated already"
else
  if [[ $force == false ]]; then eventually 30 note_workloads "$target"; fi
  if (($(wc -l <"$work/nodes") == 1)); then
    say "$target is not drained, as its pods have nowhere to go"
  else
    if [[ $force == false ]]; then
      refuse_unmanaged_pods "$target"
      refuse_unadmitted_pods "$target"
    fi
    drain "$target" "--force=$force"
  fi
  stale=(slipway/rolled-)
fi
eventually 30 admin annotate node "$target" --overwrite "slipway/drained=$mark" "${stale[@]}"
report "$record"
