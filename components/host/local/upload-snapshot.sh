# shellcheck shell=bash disable=SC2154
# This follows ssh.sh. It sends etcd's snapshot from the backup $file to the stdin of $command on the host.
{ printf %s "$input" && tar -xzOf - etcd.db <"$file"; } | remote "$command"
