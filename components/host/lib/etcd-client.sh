# shellcheck shell=bash disable=SC2154
# This library calls the members of a separate etcd from another host. `prepare` installs the client.
source "$scripts/lib/capabilities.sh"

etcd_client=$home/etcd/bin/etcdctl

# client_urls IP...: prints them as etcdctl takes them.
client_urls() {
  local each
  for each in "$@"; do echo "https://$(bracketed "$each"):2379"; done | paste -sd ,
}

# etcd_servers_in MANIFEST: prints the client URLs of an API server's manifest, with commas between them.
etcd_servers_in() { sed -n 's/^ *- --etcd-servers=//p' "$1"; }
live_etcd_servers() { etcd_servers_in /etc/kubernetes/manifests/kube-apiserver.yaml; }

# etcdctl_at URLS ARGUMENT...
etcdctl_at() {
  local pki=/etc/kubernetes/pki identity=apiserver-etcd-client
  if runs_etcd; then identity=etcd/healthcheck-client; fi
  timeout 900 "$etcd_client" --endpoints "$1" --cacert $pki/etcd/ca.crt --cert $pki/$identity.crt \
    --key $pki/$identity.key "${@:2}"
}

# is_voter URL: a learner refuses this request, and so does a member that has no quorum.
is_voter() { etcdctl_at "$1" get --command-timeout 3s health >/dev/null; }

# a_voter prints the URL of one of the API server's members that is not cut off from the others.
a_voter() {
  local url
  for url in $(live_etcd_servers | tr , ' '); do
    if is_voter "$url"; then
      echo "$url"
      return 0
    fi
  done
  return 1
}
