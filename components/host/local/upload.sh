# shellcheck shell=bash disable=SC2154
# This follows ssh.sh. It sends $file to the stdin of $command on the host.
{ printf %s "$input" && cat "$file"; } | remote "$command"
