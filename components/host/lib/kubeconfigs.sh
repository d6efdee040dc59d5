# shellcheck shell=bash disable=SC2154
# This library edits the kubeconfigs that kubeadm has written: those on a host, and that in the ConfigMap cluster-info.
source "$scripts/lib/api.sh"

# with_field KUBECONFIG KEY VALUE
with_field() { sed -E "s|^( *$2:).*|\1 $3|" "$1"; }

# with_bundle KUBECONFIG BUNDLE
with_bundle() { with_field "$1" certificate-authority-data "$(base64 -w 0 "$2")"; }

# with_server KUBECONFIG HOST:PORT
with_server() { with_field "$1" server "https://$2"; }

# update_cluster_info with_bundle|with_server ARGUMENT: a joining node takes its CAs and its API's address from there.
update_cluster_info() {
  admin -n kube-public get configmap cluster-info -o 'jsonpath={.data.kubeconfig}' >"$work/old.conf" || return
  "$1" "$work/old.conf" "$2" >"$work/new.conf" || return
  set_config_map_key kube-public cluster-info kubeconfig "$work/new.conf"
}
