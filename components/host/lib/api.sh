# shellcheck shell=bash disable=SC2154
# The cluster's API, from a control plane.

admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir "$work/kubectl" --request-timeout 20s "$@"; }

ca_hash() { sha256sum </etc/kubernetes/pki/ca.crt | cut -d ' ' -f 1; }

require_ca() {
  [[ -e /etc/kubernetes/pki/ca.crt && $(ca_hash) == "$1" ]] ||
    fail "this host's cluster CA is not the one of this stack's cluster. Was it reset, or rebuilt by hand?"
}

wait_for_api() {
  eventually "$1" admin get --raw /readyz || fail "the API server is not ready. Are most control planes up?"
}

# Slipway's tokens, told by their description ("slipway" in base64), and the uploaded certificates with their own.
revoke_join_credentials() {
  local names
  names=$(
    admin -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token \
      -o jsonpath='{.items[?(@.data.description=="c2xpcHdheQ==")].metadata.name} ' &&
      admin -n kube-system get secret kubeadm-certs --ignore-not-found -o jsonpath='{.metadata.ownerReferences[*].name}'
  ) || return
  # shellcheck disable=SC2086
  admin -n kube-system delete secret --ignore-not-found --wait=false kubeadm-certs $names
}
