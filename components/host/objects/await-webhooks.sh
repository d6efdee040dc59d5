# shellcheck shell=bash
# This step waits until the API server can call the webhooks of one source. A dry run of a real object proves that.
# Any answer will do, even a refusal: the provider reports that when it applies the object.
: "${scripts:?}" "${source_key:?}" "${ready_seconds:?}"
declare -A samples
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"

# is_answered OBJECT
is_answered() {
  if admin apply --server-side --dry-run=server --validate=false --field-manager slipway --force-conflicts -f - \
    <<<"${samples[$1]}" >/dev/null 2>"$work/error"; then
    return 0
  fi
  # The last two are kubectl's own timeout, which can come before that of a webhook whose packets are dropped.
  ! grep -qE 'failed calling webhook|conversion webhook for .* failed|Client\.Timeout|context deadline' "$work/error"
}

begin
wait_for_api 60
for object in "${!samples[@]}"; do
  if is_answered "$object"; then continue; fi
  say "waiting for the webhooks of $source_key"
  if ! eventually "$((ready_seconds - SECONDS))" is_answered "$object"; then
    first_error
    fail "the webhooks of $source_key did not answer for $object within $ready_seconds s." \
      "Check that their pods run and that the control planes can reach them, and run again."
  fi
done
