# shellcheck shell=bash
# This step has the cluster sign a person's certificate, for `slipway kubeconfig`. It goes through the API, so that the
# audit log has it. The private key never leaves that person's machine.
: "${scripts:?}" "${signing_request:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

is_signed() { certificate=$(admin get "$name" -o 'jsonpath={.status.certificate}') && [[ $certificate ]]; }

begin
wait_for_api 20
name=$(admin create --validate=false -o name -f - <<<"$signing_request")
admin certificate approve "$name"
eventually 60 is_signed || fail "the controller manager has not signed $name. Does one run?"
report "certificate=$certificate" "ca_certificate=$(base64 -w 0 /etc/kubernetes/pki/ca.crt)"
