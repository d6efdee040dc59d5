# shellcheck shell=bash disable=SC2154
# kubeadm's certificates on this control plane. Nothing here needs the API, which expired ones would keep out.
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/records.sh"

kubeadm_certs() {
  printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: InitConfiguration' \
    "localAPIEndpoint: {advertiseAddress: \"$(value_in "$state/member" ip)\"}" "nodeRegistration: {name: \"$node\"}" --- \
    'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' "kubernetesVersion: $(kubeadm version -o short)" >"$work/certs.yaml"
  kubeadm certs "$@" --config "$work/certs.yaml"
}

# first_expiry certificates|certificateAuthorities [NAME]: in seconds since 1970.
first_expiry() {
  local dates
  dates=$(kubeadm_certs check-expiration -o "jsonpath={range .$1[*]}{.expirationDate} {.missing} {.name}{\"\\n\"}{end}" |
    grep -F " false ${2:-}" | sort)
  date -ud "${dates%% *}" +%s
}

expires_within() { (($(first_expiry certificates) < $(date +%s) + $1 * 86400)); }

# renew_within DAYS. etcd is not restarted: it reads its certificates for each connection.
renew_within() {
  local name id
  expires_within "$1" || is_unproven certificates || return 0
  say "renewing the certificates"
  remember certificates
  if ! expires_within 0 && is_healthy kube-apiserver; then
    kubeadm_certs renew all
    for name in kube-{apiserver,controller-manager,scheduler}; do
      id=$(container_of "$name")
      [[ -z $id ]] || crictl stop --timeout 30 "$id"
      await_static_pod "$name" "$id" || fail "$name did not come back with its new certificate."
    done
  else
    # No waiting: the API may need the other control planes to be repaired first.
    kubeadm_certs renew all
    restart_all_but_etcd
  fi
  forget certificates
}
