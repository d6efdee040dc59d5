# shellcheck shell=bash
# This step reports etcd's CA from a member, since a control plane that is no member lacks its key.
: "${scripts:?}" "${certificate_file:?}" "${key_file:?}" "${pad:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/sealing.sh"

begin
certificate=$(base64 -w 0 "$certificate_file")
key=$(base64 -w 0 "$key_file")
sealed=$(seal "private_key=$key")
report "certificate=$certificate" "$sealed"
