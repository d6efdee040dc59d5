# shellcheck shell=bash disable=SC2154
# This script runs the copy of teardown.sh that a worker keeps. That copy may be of an earlier release, so the step must
# go on sending the inputs that those read.
: "${node:?}" "${owner:?}"
if ! grep -qsxF "$owner" /var/lib/slipway/owner; then exit 0; fi
scripts=$(mktemp -d) || exit
trap 'rm -rf "$scripts"' EXIT
if ! tar -xzmf /var/lib/slipway/teardown.tar.gz -C "$scripts"; then
  echo "$node: increment reconcile, and run up first." >&2
  exit 1
fi
(source "$scripts/teardown.sh")
