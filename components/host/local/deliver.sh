# shellcheck shell=bash disable=SC2154
# Follows ssh.sh. If this fails, its report is empty, and `prepare` brings the scripts itself or says what is wrong.
printf '%s%s' "$input" "$packed" | remote "$command" || true
