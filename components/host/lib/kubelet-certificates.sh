# shellcheck shell=bash disable=SC2154
# Approving kubelets' requests for serving certificates. A request must be for exactly the name and the addresses
# that the stack file gives the node that made it, so that no node can pass for another or for the API.
source "$scripts/lib/api.sh"

# The identifier of the extension subjectAltName, as DER.
alt_names=' 06 03 55 1d 11'

# asks_for REQUEST VALUES: each of the values, between commas, is an allowed extension in hex. A host need not have
# openssl. With one plain PEM block, and the identifier just once in it, the signer can read no other names.
asks_for() {
  local pem hex value values
  pem=$(base64 -d <<<"$1") && grep -v '^-----' <<<"$pem" | base64 -d >"$work/request" || return
  [[ $pem == "$(echo '-----BEGIN CERTIFICATE REQUEST-----' && base64 -w 64 "$work/request" && echo '-----END CERTIFICATE REQUEST-----')" ]] || return
  hex=$(od -An -v -tx1 "$work/request" | tr -d '\n')
  [[ $hex == *"$alt_names"* ]] || return
  hex=${hex#*"$alt_names"}
  [[ $hex != *"$alt_names"* ]] || return
  IFS=, read -ra values <<<"$2"
  for value in "${values[@]}"; do [[ ${hex// /} != "$value"* ]] || return 0; done
  return 1
}

approve_requests() {
  local name user request allowed approved=()
  admin get csr --field-selector spec.signerName=kubernetes.io/kubelet-serving >"$work/requests" \
    -o 'go-template={{range .items}}{{if not .status}}{{.metadata.name | urlquery}} {{.spec.username | urlquery}} {{.spec.request}}{{"\n"}}{{end}}{{end}}' || return
  [[ -s $work/requests ]] || return 0
  # shellcheck disable=SC2016
  admin -n kube-system get configmap slipway-kubelets >"$work/allowed" \
    -o 'go-template={{range $node, $names := .data}}system%3Anode%3A{{$node}} {{$names}}{{"\n"}}{{end}}' || return
  while read -r name user request; do
    allowed=$(grep -- "^${user//./\\.} " "$work/allowed") || continue
    ! asks_for "$request" "${allowed#* }" || approved+=("$name")
  done <"$work/requests"
  ((${#approved[@]} == 0)) || admin certificate approve -- "${approved[@]}"
}
