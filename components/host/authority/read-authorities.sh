# shellcheck shell=bash
# This step reports the CAs and the service-account key, from which the Pulumi program makes every node's files.
: "${scripts:?}" "${ca:?}" "${takes_backup:?}" "${pad:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/backup.sh"
source "$scripts/lib/sealing.sh"

# lines_for PATH...
lines_for() {
  local path content
  for path in "$@"; do
    content=$(base64 -w 0 "/etc/kubernetes/pki/$path") ||
      fail "it lacks /etc/kubernetes/pki/$path. Copy that from another control plane or a backup."
    echo "file.$path=$content"
  done
}

begin
lock
require_ca "$ca"
if [[ $takes_backup == true ]]; then back_up_for_a_change; fi
public=$(lines_for {ca,front-proxy-ca,etcd/ca}.crt sa.pub)
secrets=$(lines_for {ca,front-proxy-ca,etcd/ca,sa}.key)
staged=/etc/kubernetes/slipway/next-authority.json
if [[ -e $staged ]]; then secrets+=$'\n'"staged=$(base64 -w 0 $staged)"; fi
sealed=$(seal "$secrets")
report "$public" "$sealed"
