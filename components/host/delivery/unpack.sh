# shellcheck shell=bash
# This script runs $step_script from the scripts that came with it in $bundle, and leaves no copy behind.
: "${node:?}" "${step:?}" "${step_script:?}" "${bundle:?}"
for tool in base64 gzip tar mktemp; do
  if ! command -v "$tool" >/dev/null; then
    echo "$node: $step failed: the host has no $tool. Install it." >&2
    exit 1
  fi
done
scripts=$(mktemp -d) || exit
base64 -d <<<"$bundle" | tar -xzmC "$scripts" || exit
# shellcheck source=/dev/null
(source "$scripts/$step_script")
status=$?
rm -rf "$scripts"
exit $status
