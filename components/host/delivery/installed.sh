# shellcheck shell=bash disable=SC2154
# This script runs $step_script from the scripts that the host has.
: "${node:?}" "${step:?}" "${step_script:?}" "${scripts:?}"
if [[ ! -d $scripts ]]; then
  echo "$node: $scripts is gone. Increment reconcile, or change instanceId if it was wiped." >&2
  exit 1
fi
# shellcheck source=/dev/null
source "$scripts/$step_script"
