# shellcheck shell=bash
# This step deletes the objects that may own volumes, once the live cluster shows that they own none. Pulumi itself
# never deletes these, so no flag can get round the check.
: "${scripts:?}" "${ready_seconds:?}"
declare -a deleted kept_kinds
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"
source "$scripts/lib/garbage.sh"

begin
wait_for_api 60
for object in "${deleted[@]}"; do mark_deleted "$object" "this run"; done
refuse_lost_data
# All are asked to go before any is waited for, since the finalizer of one may wait for another.
for wait in false true; do
  for object in "${deleted[@]}"; do
    if [[ $wait == false ]]; then say "deleting $object"; fi
    on_object "$object" delete --ignore-not-found --cascade=foreground "--wait=$wait" --timeout "${ready_seconds}s" \
      --request-timeout 0 2>"$work/error" ||
      is_unknown_kind || fail "cannot delete $object: $(head -n 1 "$work/error"). Look at its finalizers."
  done
done
