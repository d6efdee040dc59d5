# shellcheck shell=bash disable=SC2154
# Runs the script that this run's first login left in memory.
left=$(cat "/run/slipway-preflight.$node") || { echo "$node: it has rebooted since the first login. Run again." >&2 && exit 1; }
eval "$left"
