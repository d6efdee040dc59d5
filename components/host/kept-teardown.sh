# shellcheck shell=bash disable=SC2154
# Runs the copy of teardown.sh that a worker keeps. That may be of an earlier release: go on sending what those read.
grep -qsxF "$owner" /var/lib/slipway/owner || exit 0
scripts=$(mktemp -d) || exit
trap 'rm -rf "$scripts"' EXIT
tar -xzmf /var/lib/slipway/teardown.tar.gz -C "$scripts" || { echo "$node: raise reconcile, and run up first." >&2 && exit 1; }
(source "$scripts/teardown.sh")
