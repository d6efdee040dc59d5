# shellcheck shell=bash disable=SC2154
# This library renews kubeadm's certificates on a control plane or a member of etcd. It never needs the API, which
# refuses expired ones.
source "$scripts/lib/bundles.sh"
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/records.sh"

kubeadm_certs() {
  local directory=/etc/kubernetes/pki
  # kubeadm would take a worker's lone ca.crt for half of a PKI.
  if ! runs_api_server; then
    directory=$work/etcd-only
    mkdir -p "$directory"
    ln -sfn /etc/kubernetes/pki/etcd "$directory/etcd"
  fi
  printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: InitConfiguration' \
    "localAPIEndpoint: {advertiseAddress: \"$(value_in "$state/member" ip)\"}" \
    "nodeRegistration: {name: \"$node\"}" --- \
    'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' \
    "certificatesDir: $directory" "kubernetesVersion: $(kubeadm version -o short)" >"$work/certs.yaml"
  kubeadm certs "$@" --config "$work/certs.yaml"
}

renew_all() {
  kubeadm_certs renew all
  spread_bundle
}

# first_expiry certificates|certificateAuthorities [NAME]: prints the earliest expiry, in seconds since 1970.
first_expiry() {
  local dates
  dates=$(kubeadm_certs check-expiration \
    -o "jsonpath={range .$1[*]}{.expirationDate} {.missing} {.name}{\"\\n\"}{end}" |
    grep -F " false ${2:-}" | sort)
  date -ud "${dates%% *}" +%s
}

expires_within() { (($(first_expiry certificates) < $(date +%s) + $1 * 86400)); }

# renew_within DAYS. etcd is not restarted: it reads its certificates for each connection.
renew_within() {
  local name id
  if ! expires_within "$1" && ! is_in_progress certificates; then return 0; fi
  say "renewing the certificates"
  begin_change certificates
  if ! runs_api_server; then
    renew_all
  elif ! expires_within 0 && is_healthy kube-apiserver; then
    renew_all
    for name in kube-{apiserver,controller-manager,scheduler}; do
      id=$(container_of "$name")
      stop_static_pod "$name"
      await_static_pod "$name" "$id" || fail "$name did not come back with its new certificate."
    done
    restart_kube_vip
  else
    # Nothing waits here, since the API may need the other control planes to be repaired first.
    renew_all
    restart_all_but_etcd
  fi
  end_change certificates
}
