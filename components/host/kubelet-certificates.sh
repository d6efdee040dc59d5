# shellcheck shell=bash
# Saves what each kubelet may ask for, and waits until each that is up serves a certificate of the cluster's CA.
# A timer approves their renewals.
: "${scripts:?}" "${config_map:?}" "${kubeadm_seconds:?}"
declare -A ips
source "$scripts/lib/step.sh"
source "$scripts/lib/kubelet-certificates.sh"

all_are_signed() {
  local name status
  approve_requests || return
  for name in "${!ips[@]}"; do
    status=0
    curl --disable -gs --max-time 2 -o /dev/null --cacert /etc/kubernetes/pki/ca.crt "https://$(bracketed "${ips[$name]}"):10250" || status=$?
    # Only these are errors of TLS. A node that is down gets its certificate from the timer.
    [[ $status == 35 || $status == 60 ]] || unset "ips[$name]"
  done
  ((${#ips[@]} == 0))
}

begin
wait_for_api "$kubeadm_seconds"
eventually 60 apply_own "$config_map"
# A cluster that is being taken back may be from before its kubelets asked.
eventually 60 admin -n kube-system get configmap kubelet-config -o 'jsonpath={.data.kubelet}'
grep -qx 'serverTLSBootstrap: true' "$work/try" || exit 0
say "signing the kubelets' certificates"
eventually "$kubeadm_seconds" all_are_signed ||
  fail "these kubelets have no signed certificate: ${!ips[*]}. See kubectl get csr, or set security.kubeletCertificates to false."
