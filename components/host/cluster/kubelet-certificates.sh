# shellcheck shell=bash
# This step saves what each kubelet may ask for, and waits until each that is up serves a certificate of the cluster's
# CA.
# A timer approves their renewals.
: "${scripts:?}" "${config_map:?}" "${kubeadm_seconds:?}"
declare -A ips
source "$scripts/lib/step.sh"
source "$scripts/lib/curl.sh"
source "$scripts/lib/kubelet-certificates.sh"

all_are_signed() {
  local name status
  approve_requests || return
  for name in "${!ips[@]}"; do
    status=0
    run_curl -gs --max-time 2 -o /dev/null --cacert <(cat /etc/kubernetes/pki/ca.crt) \
      "https://$(bracketed "${ips[$name]}"):10250" || status=$?
    # Only these are errors of TLS. A node that is down gets its certificate from the timer.
    if [[ $status != 35 && $status != 60 ]]; then unset "ips[$name]"; fi
  done
  ((${#ips[@]} == 0))
}

begin
wait_for_api "$kubeadm_seconds"
eventually 60 apply_own "$config_map"
# The kubelets of a cluster that is being adopted may not ask for certificates yet.
eventually 60 admin -n kube-system get configmap kubelet-config -o 'jsonpath={.data.kubelet}'
if ! grep -qx 'serverTLSBootstrap: true' "$work/try"; then exit 0; fi
say "signing the kubelets' certificates"
eventually "$kubeadm_seconds" all_are_signed ||
  fail "these kubelets have no signed certificate: ${!ips[*]}." \
    "See kubectl get csr, or set security.kubeletCertificates to false."
