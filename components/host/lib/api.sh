# shellcheck shell=bash disable=SC2154
# This library calls the cluster's API from a control plane.

admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir "$work/kubectl" --request-timeout 20s "$@"; }

# apply_own YAML: applies objects that Slipway generates. Validating them would first download the API's whole schema.
apply_own() { admin apply --server-side --validate=false --field-manager slipway --force-conflicts -f - <<<"$1"; }

# set_config_map_key NAMESPACE CONFIG_MAP KEY FILE
set_config_map_key() {
  local data
  data=$(admin create configmap new --from-file "$3=$4" --dry-run=client -o 'jsonpath={.data}') || return
  admin -n "$1" patch configmap "$2" --type merge --patch "{\"data\":$data}"
}

# ca_hash prints the hash of the cluster's first ca.crt, by which the state knows the cluster through all rotations.
ca_hash() {
  local sum first
  sum=$(sha256sum </etc/kubernetes/pki/ca.crt | cut -d ' ' -f 1)
  first=$(value_in "$config/ca-hashes" "$sum")
  echo "${first:-$sum}"
}

require_ca() {
  [[ -e /etc/kubernetes/pki/ca.crt && $(ca_hash) == "$1" ]] ||
    fail "this host's cluster CA is not the one of this stack's cluster. Was it reset, or rebuilt by hand?"
}

wait_for_api() {
  eventually "$1" admin get --raw /readyz || fail "the API server is not ready. Are most control planes up?"
}

delete_secrets() {
  local names
  read -ra names <<<"$1"
  if ((${#names[@]} > 0)); then admin -n kube-system delete secret --ignore-not-found --wait=false "${names[@]}"; fi
}

# The token that kubeadm made to expire the certificates is deleted with them.
remove_uploaded_certificates() {
  local names
  names=$(admin -n kube-system get secret kubeadm-certs --ignore-not-found \
    -o jsonpath='{.metadata.name} {.metadata.ownerReferences[0].name}') || return
  delete_secrets "$names"
}

# Slipway's tokens have the description "slipway", which the Secret holds in base64.
revoke_join_credentials() {
  local names
  names=$(admin -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token \
    -o jsonpath='{.items[?(@.data.description=="c2xpcHdheQ==")].metadata.name}') || return
  delete_secrets "$names" || return
  remove_uploaded_certificates
}
