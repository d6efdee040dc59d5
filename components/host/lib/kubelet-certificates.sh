# shellcheck shell=bash disable=SC2154
# This library approves kubelets' requests for serving certificates. A request must be for exactly the name and the
# addresses that the stack file gives its node, so that no node can pass for another or for the API.
source "$scripts/lib/api.sh"

# These bytes are the identifier of the extension subjectAltName in DER.
alt_names=' 06 03 55 1d 11'

# asks_for REQUEST VALUES: each of the values, between commas, is an allowed extension in hex. A host need not have
# openssl. With one plain PEM block, and the identifier just once in it, the signer can read no other names.
asks_for() {
  local pem plain_pem hex value values
  pem=$(base64 -d <<<"$1") || return
  grep -v '^-----' <<<"$pem" | base64 -d >"$work/request" || return
  plain_pem=$(printf '%s\n' '-----BEGIN CERTIFICATE REQUEST-----' "$(base64 -w 64 "$work/request")" \
    '-----END CERTIFICATE REQUEST-----')
  if [[ $pem != "$plain_pem" ]]; then return 1; fi
  hex=$(od -An -v -tx1 "$work/request" | tr -d '\n')
  if [[ $hex != *"$alt_names"* ]]; then return 1; fi
  hex=${hex#*"$alt_names"}
  if [[ $hex == *"$alt_names"* ]]; then return 1; fi
  IFS=, read -ra values <<<"$2"
  for value in "${values[@]}"; do
    if [[ ${hex// /} == "$value"* ]]; then return 0; fi
  done
  return 1
}

approve_requests() {
  local name user request allowed approved=()
  admin get csr --field-selector spec.signerName=kubernetes.io/kubelet-serving >"$work/requests" \
    -o 'go-template={{range .items}}{{if not .status}}
      {{- .metadata.name | urlquery}} {{.spec.username | urlquery}} {{.spec.request}}{{"\n"}}{{end}}{{end}}' || return
  if [[ ! -s $work/requests ]]; then return 0; fi
  # shellcheck disable=SC2016
  admin -n kube-system get configmap slipway-kubelets >"$work/allowed" \
    -o 'go-template={{range $node, $names := .data}}system%3Anode%3A{{$node}} {{$names}}{{"\n"}}{{end}}' || return
  while read -r name user request; do
    allowed=$(grep -- "^${user//./\\.} " "$work/allowed") || continue
    if asks_for "$request" "${allowed#* }"; then approved+=("$name"); fi
  done <"$work/requests"
  if ((${#approved[@]} > 0)); then admin certificate approve -- "${approved[@]}"; fi
}
