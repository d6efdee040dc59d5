# shellcheck shell=bash
# Makes this control plane etcd's only member, with the data that it has. It does nothing while there is a quorum.
: "${scripts:?}" "${node:?}" "${backup_folder:?}" "${kubeadm_seconds:?}"
declare -a lost_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/etcd.sh"

flag='    - --force-new-cluster'

# The flag must not stay: at every later start it would throw all other members out again.
drop_the_flag() {
  grep -vxF -- "$flag" "$manifests/etcd.yaml" >"$work/etcd.yaml"
  is_same "$work/etcd.yaml" "$manifests/etcd.yaml" || use_manifest
}

use_manifest() {
  local old
  old=$(container_of etcd --all)
  without_etcd put "$manifests/etcd.yaml" 600 <"$work/etcd.yaml"
  await_static_pod etcd "$old"
}

force_new_cluster() {
  local ip copy
  for ip in "${lost_ips[@]}"; do
    # shellcheck disable=SC2016
    ! timeout 3 bash -c ': <"/dev/tcp/$1/2380"' - "$ip" 2>/dev/null ||
      fail "etcd still runs at $ip, and could go on as a second cluster. Stop that host, or do not mark it lost."
  done
  copy=$backup_folder/before-recovery-$node-$(date -u +%Y%m%dT%H%M%SZ)
  say "copying etcd's data to $copy"
  (umask 077 && mkdir -p "$backup_folder")
  cp -a /var/lib/etcd/member "$copy"
  say "making $node the only member of etcd"
  sed "s/^    - etcd\$/&\n$flag/" "$manifests/etcd.yaml" >"$work/etcd.yaml"
  use_manifest || true
  drop_the_flag || fail "etcd did not start on its own. Restore a backup in a new stack."
  restart_all_but_etcd
}

begin
lock
drop_the_flag || true
eventually 20 is_healthy etcd || force_new_cluster
eventually "$kubeadm_seconds" is_healthy kube-apiserver || fail "the API server did not come back."
