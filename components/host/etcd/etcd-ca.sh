# shellcheck shell=bash
# This step reports the CA of a separate etcd, for the nodes that join. For a new cluster it first makes the CAs, or
# takes them from the backup. etcd runs with them before `kubeadm init`, so they are never made a second time.
: "${scripts:?}" "${ca?}" "${etcd_config:?}" "${backup_sha256?}" "${pad:?}"
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/restore.sh"
source "$scripts/lib/sealing.sh"

make_authorities() {
  local name
  refuse_unknown_data
  if [[ -e $state/attempt ]]; then set_attempt_aside; fi
  echo by=etcd | put "$state/attempt" 600
  if [[ $backup_sha256 ]]; then
    unpack_backup_files
    rm -rf "$etcd_scratch"
  fi
  require_needed_files
  printf '%s' "$etcd_config" >"$work/etcd-config.yaml"
  for name in ca etcd-ca apiserver-etcd-client; do
    kubeadm init phase certs $name --config "$work/etcd-config.yaml"
  done
  sync --file-system /etc/kubernetes
  printf '%s\n' "ca=$(ca_hash)" "backup=$backup_sha256" | put "$config/authorities" 600
}

begin
lock
has_cluster=false
if [[ $ca ]]; then require_ca "$ca"; fi
if [[ $ca || -e $state/member || -e $state/checksums ]]; then
  has_cluster=true
elif [[ ! -e $config/authorities ]]; then
  make_authorities
elif [[ $(value_in "$config/authorities" backup) != "$backup_sha256" ]]; then
  fail "an earlier run began this cluster with another restoreFrom. Put that back, or run pulumi destroy first."
fi
pki=/etc/kubernetes/pki/etcd
sealed=$(seal "private_key=$(base64 -w 0 $pki/ca.key)")
report "ca=$(ca_hash)" "has_cluster=$has_cluster" "certificate=$(base64 -w 0 $pki/ca.crt)" "$sealed"
