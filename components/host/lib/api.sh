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

# With the token that kubeadm made to time them out.
remove_uploaded_certificates() {
  local token
  token=$(admin -n kube-system get secret kubeadm-certs --ignore-not-found -o jsonpath='{.metadata.ownerReferences[0].name}') &&
    admin -n kube-system delete secret --ignore-not-found --wait=false kubeadm-certs ${token:+"$token"}
}

# Slipway's tokens are told by their description: "slipway", in base64.
revoke_join_credentials() {
  local names tokens
  names=$(admin -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token \
    -o jsonpath='{.items[?(@.data.description=="c2xpcHdheQ==")].metadata.name}') || return
  read -ra tokens <<<"$names"
  ((${#tokens[@]} == 0)) || admin -n kube-system delete secret --ignore-not-found --wait=false "${tokens[@]}" || return
  remove_uploaded_certificates
}
