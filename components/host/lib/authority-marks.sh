# shellcheck shell=bash disable=SC2154
# This library keeps a ConfigMap for each authority, made once the whole cluster signs with it. A pod that is older than
# that may hold a token or a CA of an earlier one. Both dates are by the API server's clock.
source "$scripts/lib/api.sh"

# marked_at AUTHORITY: prints nothing if it has no mark.
marked_at() {
  admin -n kube-system get configmap "slipway-authority-$1" --ignore-not-found \
    -o 'jsonpath={.metadata.creationTimestamp}'
}

mark_authority() {
  local found
  found=$(marked_at "$1") || return
  if [[ -z $found ]]; then admin -n kube-system create configmap "slipway-authority-$1"; fi
}

# token_secrets [GO_CONDITION]: prints NAMESPACE/NAME of each Secret that holds a service account's token.
token_secrets() {
  admin get secrets --all-namespaces --field-selector type=kubernetes.io/service-account-token \
    -o "go-template={{range .items}}{{if ${1:-true}}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}"
}

have_tokens() {
  local empty
  empty=$(token_secrets 'not .data.token') || return
  [[ -z $empty ]]
}
