# shellcheck shell=bash
# This step brings the cluster's own objects to the bundles that the control planes have by now, and takes a backup.
: "${scripts:?}" "${authority:?}" "${record:?}" "${kubeadm_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/authority-marks.sh"
source "$scripts/lib/backup.sh"
source "$scripts/lib/kubeconfigs.sh"

pki=/etc/kubernetes/pki

# Aggregated API servers trust what is there. The API servers add CAs to it, and never take one away.
update_aggregation() {
  local name=extension-apiserver-authentication
  set_config_map_key kube-system $name client-ca-file $pki/ca.crt || return
  set_config_map_key kube-system $name requestheader-client-ca-file $pki/front-proxy-ca.crt
}

every_namespace_has_the_bundle() {
  local late differs
  differs="ne (index .data \"ca.crt\") \`$(<$pki/ca.crt)"$'\n`'
  late=$(admin get configmaps --all-namespaces --field-selector metadata.name=kube-root-ca.crt \
    -o "go-template={{range .items}}{{if $differs}}{{.metadata.namespace}} {{end}}{{end}}") || return
  if [[ $late ]]; then
    echo "kube-root-ca.crt has other CAs in these namespaces: ${late:0:200}"
    return 1
  fi
}

# The controller manager fills in a Secret that has no token.
issue_token_secrets_again() {
  local secrets secret
  secrets=$(token_secrets .data.token) || return
  for secret in $secrets; do
    admin -n "${secret%/*}" patch secret "${secret#*/}" --type merge --patch '{"data":{"token":null}}' || return
  done
}

begin
lock
if ! grep -qxF "certificates.authority=$(recorded certificates.authority)" <<<"$record"; then
  fail "it does not sign with authority $authority. Run pulumi up with no --target or --exclude."
fi
wait_for_api "$kubeadm_seconds"
say "giving the cluster's objects the CAs"
eventually 60 update_cluster_info with_bundle $pki/ca.crt
eventually 60 update_aggregation
eventually "$kubeadm_seconds" every_namespace_has_the_bundle ||
  fail "$(tail -n 1 "$work/try"). Does the controller manager run?"
eventually 30 marked_at "$authority"
if [[ ! -s $work/try ]]; then
  eventually 60 issue_token_secrets_again
  eventually "$kubeadm_seconds" have_tokens || fail "the controller manager has not filled in every token Secret."
  eventually 30 mark_authority "$authority"
fi
back_up_for_a_change
report "$record"
