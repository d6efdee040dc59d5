# shellcheck shell=bash
# Mints what this run's joins need: a token and, for control planes, a key to the uploaded certificates.
: "${scripts:?}" "${ca:?}" "${nonce:?}" "${token_seconds:?}" "${control_planes?}" "${kubeadm_seconds:?}"
: "${kubeadm_config?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

upload_certificates() {
  eventually 60 remove_uploaded_certificates
  key=$(kubeadm certs certificate-key)
  # In a file, since a command line is public.
  sed '/^kind: InitConfiguration$/r /dev/stdin' <(printf '%s' "$kubeadm_config") <<<"certificateKey: \"$key\"" >"$work/upload.yaml"
  timeout "$kubeadm_seconds" kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print \
    --config "$work/upload.yaml"
}

begin
lock
require_ca "$ca"
wait_for_api "$kubeadm_seconds"
# An earlier run's token stays until these joins are done: a join of a Pulumi that was killed may still be using it.
key=
[[ -z $control_planes ]] || upload_certificates
token=$(timeout "$kubeadm_seconds" kubeadm token create --kubeconfig /etc/kubernetes/admin.conf \
  --description slipway --ttl "${token_seconds}s")
# Last, because Pulumi shows all that a failed command has printed.
report "nonce=$nonce" "control_planes=$control_planes" "ca=$ca" "ca_certificate=$(base64 -w 0 /etc/kubernetes/pki/ca.crt)" \
  "token=$token" "certificate_key=$key"
