# shellcheck shell=bash
# Reports the administrator's kubeconfig, with its expiry in a comment.
: "${scripts:?}" "${ca:?}" "${kubeadm_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/certificates.sh"

begin
require_ca "$ca"
# The Kubernetes provider uses this API server next, and gives up at once on one that does not answer.
eventually "$kubeadm_seconds" is_healthy kube-apiserver || fail "the API server is not ready. Are most control planes up?"
expires=$(first_expiry certificates admin.conf)
report "#expires=$expires" "$(</etc/kubernetes/admin.conf)"
