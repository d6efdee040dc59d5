# shellcheck shell=bash
# Drains $target for a roll. It takes no lock, since the drains of a batch run side by side.
: "${scripts:?}" "${target:?}" "${mark:?}" "${record:?}" "${force:?}" "${drain_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"

begin
wait_for_api 60
eventually 30 list_nodes admin
if [[ $(admin get node "$target" -o 'jsonpath={.metadata.annotations.slipway/rolled}') == "$mark" ]]; then
  say "$target has been rolled already"
elif (($(wc -l <"$work/nodes") == 1)); then
  say "$target is not drained, as its pods have nowhere to go"
else
  [[ $force == true ]] || refuse_unmanaged_pods "$target"
  drain "$target" "--force=$force"
  eventually 30 admin annotate node "$target" slipway/rolled-
fi
report "$record"
