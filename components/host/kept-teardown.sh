# shellcheck shell=bash disable=SC2154
# Runs the copy of teardown.sh that a worker keeps. That may be of an earlier release: go on sending what those read.
grep -qsxF "$owner" /var/lib/slipway/owner || exit 0
scripts=$(mktemp -d) && tar -xzmf /var/lib/slipway/teardown.tar.gz -C "$scripts" || exit
trap 'rm -rf "$scripts"' EXIT
(source "$scripts/teardown.sh")
