# shellcheck shell=bash disable=SC2154
# Runs $step from the scripts that the host has.
[[ -d $scripts ]] || { echo "$node: $scripts is gone. Raise reconcile, or change instanceId if it was wiped." >&2 && exit 1; }
# shellcheck source=/dev/null
source "$scripts/$step.sh"
