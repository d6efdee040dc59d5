# shellcheck shell=bash disable=SC2154
# This script follows ssh.sh. If it fails, its report is empty, and `prepare` sends the scripts or says what is wrong.
: "${input?}" "${packed:?}" "${command:?}"
printf '%s%s' "$input" "$packed" | remote "$command" || true
