# shellcheck shell=bash disable=SC2154
# This script runs the preflight that this run's first login left in memory.
: "${node:?}"
if ! left=$(cat "/run/slipway-preflight.$node"); then
  echo "$node: it has rebooted since the first login. Run again." >&2
  exit 1
fi
eval "$left"
