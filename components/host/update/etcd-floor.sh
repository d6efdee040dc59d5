# shellcheck shell=bash
# This step upgrades the etcd member to the minimum version for a move to the next minor. kubeadm's own choice is older.
: "${scripts:?}" "${floor:?}" "${record:?}" "${kubeadm_seconds:?}" "${download_seconds:?}" "${overwrites:?}"
declare -a proxy
source "$scripts/lib/step.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/runtime.sh"

running_version() { etcdctl endpoint status | cut -d , -f 3 | tr -d ' '; }
is_new_enough() { is_at_most "${floor%-*}" "$(running_version)"; }

begin
lock
begin_update
replace_static_pods "$manifests" etcd
eventually "$kubeadm_seconds" is_healthy etcd || fail "etcd is not healthy here. Fix that first."
if ! is_new_enough; then
  image=$(image_of etcd)
  image=${image%:*}:$floor
  say "upgrading etcd from $(running_version) to ${floor%-*}"
  pull "$image"
  require_spare_member
  sed "s|^\( *image:\).*|\1 $image|" "$manifests/etcd.yaml" >"$work/etcd.yaml"
  # A raft snapshot now spares a young member a restart: see lib/raft-snapshot.sh. The upgrade puts the count back.
  if [[ $floor == 3.5.* ]]; then sed -i 's/--snapshot-count=.*/--snapshot-count=100/' "$work/etcd.yaml"; fi
  replace_static_pods "$work" etcd
  is_new_enough || fail "$image has etcd $(running_version), and the upgrade needs ${floor%-*}. Fix the mirror."
  if runs_api_server; then
    eventually "$kubeadm_seconds" is_healthy kube-apiserver || fail "the API server did not find etcd again."
  fi
fi
report "$record"
