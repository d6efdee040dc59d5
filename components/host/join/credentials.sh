# shellcheck shell=bash
# This step creates what this run's joins need: a token and, for control planes, a key to the uploaded certificates.
: "${scripts:?}" "${ca:?}" "${nonce:?}" "${token_seconds:?}" "${control_planes?}" "${kubeadm_seconds:?}"
: "${kubeadm_config?}" "${pad:?}"
declare -a newcomers
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/probe.sh"
source "$scripts/lib/restored-files.sh"
source "$scripts/lib/sealing.sh"

upload_certificates() {
  eventually 60 remove_uploaded_certificates
  key=$(kubeadm certs certificate-key)
  # The key goes in a file, since a command line is public.
  sed '/^kind: InitConfiguration$/r /dev/stdin' <(printf '%s' "$kubeadm_config") <<<"certificateKey: \"$key\"" \
    >"$work/upload.yaml"
  timeout "$kubeadm_seconds" kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print \
    --config "$work/upload.yaml"
}

begin
lock
require_ca "$ca"
wait_for_api "$kubeadm_seconds"
# An earlier run's token stays until these joins are done: a join of a Pulumi that was killed may still be using it.
key='' keys=/etc/kubernetes/slipway/encryption.yaml encryption_keys='' files=''
if [[ $control_planes ]]; then
  blocked=$(unreachable "${newcomers[@]}")
  if [[ $blocked ]]; then
    fail "it cannot reach etcd's port at ${blocked//$'\n'/, }. Open it, or fix that node's ip."
  fi
  upload_certificates
  if [[ -e $keys ]]; then encryption_keys=$(base64 -w 0 "$keys"); fi
  files=$(pack_restored_files)
fi
token=$(timeout "$kubeadm_seconds" kubeadm token create --kubeconfig /etc/kubernetes/admin.conf \
  --description slipway --ttl "${token_seconds}s")
secrets=$(printf '%s\n' "token=$token" "certificate_key=$key" "encryption_keys=$encryption_keys")
# If they are left out, a join refuses to begin until the files that it needs are on its host.
if fits_the_pad "$secrets"$'\n'"restored_files=$files"; then
  secrets+=$'\n'"restored_files=$files"
else
  say "the restored files have grown too large to pass on"
fi
sealed=$(seal "$secrets")
report "nonce=$nonce" "control_planes=$control_planes" "ca=$ca" \
  "ca_certificate=$(base64 -w 0 /etc/kubernetes/pki/ca.crt)" "$sealed"
