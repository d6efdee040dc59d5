# shellcheck shell=bash
# This step reports the administrator's kubeconfig, with its expiry in a comment.
: "${scripts:?}" "${ca:?}" "${kubeadm_seconds:?}" "${pad:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/certificates.sh"
source "$scripts/lib/sealing.sh"

begin
require_ca "$ca"
# The Kubernetes provider uses this API server next, and gives up at once on one that does not answer.
eventually "$kubeadm_seconds" is_healthy kube-apiserver ||
  fail "the API server is not ready. Are most control planes up?"
expires=$(first_expiry certificates admin.conf)
conf=$(</etc/kubernetes/admin.conf)
[[ $conf == *client-key-data:* ]] || fail "/etc/kubernetes/admin.conf has no key. Run: kubeadm certs renew admin.conf"
# kubeadm writes the key last. All before it is public.
public=${conf%%client-key-data:*}
sealed=$(seal "${conf:${#public}}")
report "#expires=$expires" "$public$sealed"
