# shellcheck shell=bash
# This step makes the host a member of a separate etcd: first a learner, and then a voter. It goes by etcd's own list of
# members, so it can be killed at any point and run again.
: "${scripts:?}" "${node:?}" "${record:?}" "${fixed_keys:?}" "${this_run:?}" "${kubeadm_seconds:?}" "${role:?}"
: "${ca:?}" "${etcd_ca_certificate:?}" "${etcd_ca_key:?}" "${etcd_config:?}" "${bootstraps:?}" "${snapshot_sha256?}"
: "${ip:?}" "${kubelet_patch?}" "${own_kubelet_keys?}"
declare -a member_ips upstream_dns cluster_dns
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/restore.sh"
source "$scripts/lib/static-pods.sh"

pki=/etc/kubernetes/pki/etcd data=/var/lib/etcd/member

# kubeadm issues them in a scratch directory, since it would take a worker's lone ca.crt for half of a PKI.
install_certificates() {
  local name scratch=$work/pki/etcd
  mkdir -p "$scratch"
  base64 -d <<<"$etcd_ca_certificate" >"$scratch/ca.crt"
  base64 -d <<<"$etcd_ca_key" >"$scratch/ca.key"
  if [[ -d $data ]] && ! is_same "$scratch/ca.crt" $pki/ca.crt; then
    fail "it has etcd's data of another cluster. If a pulumi destroy was interrupted, run it to its end."
  fi
  if [[ -d $data ]]; then return 0; fi
  for name in server peer healthcheck-client; do
    kubeadm init phase certs "etcd-$name" --config "$work/etcd-config.yaml"
  done
  for name in ca server peer healthcheck-client; do
    put $pki/$name.key 600 <"$scratch/$name.key"
    put $pki/$name.crt <"$scratch/$name.crt"
  done
}

restore_uploaded_snapshot() {
  local actual
  say "restoring the snapshot"
  new_etcd_scratch
  mv "$state/snapshot.db" "$etcd_scratch/etcd.db"
  read -r actual _ < <(sha256sum "$etcd_scratch/etcd.db")
  [[ $actual == "$snapshot_sha256" ]] || fail "the snapshot was damaged on its way to this host. Run again."
  # The checksum above covers it, and a reset's copy has no hash of its own.
  restore_snapshot --skip-hash-check
  rm -rf "$etcd_scratch"
}

start_anew() {
  local each
  for each in "${member_ips[@]}"; do
    # shellcheck disable=SC2016
    if timeout 3 bash -c ': <"/dev/tcp/$1/2380"' - "$each" 2>/dev/null; then
      fail "etcd runs at $each, so a second one was not started here. Run again."
    fi
  done
  if [[ $snapshot_sha256 ]]; then restore_uploaded_snapshot; else bootstrap_etcd; fi
}

ask_the_others() { etcdctl_at "$(client_urls "${member_ips[@]}")" "$@"; }

# read_members writes "ID, STATUS, NAME, PEER_URL, CLIENT_URL, IS_LEARNER" for each. Only a quorum answers this.
read_members() { [[ ${member_ips[*]} ]] && ask_the_others member list >"$work/members"; }
own_line() { grep -F ", $(peer_url), " "$work/members"; }
is_learner() { [[ $(own_line) == *", true" ]]; }

# etcd refuses for a few seconds after any change of its members, and for as long as one of them is down.
add_learner() {
  read_members || return
  if own_line; then return 0; fi
  ask_the_others member add "$node" --learner --peer-urls "$(peer_url)" || return
  read_members
}

remove_own_member() { ask_the_others member remove "$(own_line | cut -d , -f 1)"; }

# The files are moved, never deleted.
set_data_aside() {
  local aside
  rm -f "$manifests/etcd.yaml"
  stop_static_pod etcd
  mkdir -p "$state/unfinished"
  aside=$(mktemp -d "$state/unfinished/$(date +%s).XXXX")
  say "setting the data of an earlier member aside, in $aside"
  mv $data "$aside/"
}

become_learner() {
  eventually "$kubeadm_seconds" read_members ||
    fail "no quorum of etcd answers at ${member_ips[*]}. Check those hosts, and the firewalls on the way to port 2379."
  if [[ ! -d $data && $(own_line) == *", started, "* ]]; then
    is_learner || fail "etcd has a member at $ip, whose data this host lacks. Mark $node lost for one run."
    eventually 60 remove_own_member
  fi
  say "joining etcd as a learner"
  eventually 60 add_learner || fail "etcd takes no new member: $(tail -n 1 "$work/try")." \
    "Fix each member that is down, or mark it lost."
}

initial_cluster() {
  sed -E "s/^[^,]*, [^,]*, ([^,]*), ([^,]*),.*/\1=\2/; s/^=/$node=/" "$work/members" | paste -sd ,
}

place_manifest() { put "$manifests/etcd.yaml" 600 <"$work/made/etcd.yaml"; }

write_manifest() {
  local peers=
  generate_etcd_manifest
  if [[ -d $data/wal && -e $manifests/etcd.yaml ]]; then
    # A member that has a log ignores this flag, and a new value would only restart it.
    peers=$(sed -n 's/.*--initial-cluster=//p' "$manifests/etcd.yaml")
  elif [[ -s $work/members ]]; then
    peers=$(initial_cluster)
  fi
  if [[ $peers ]]; then sed -i "s|--initial-cluster=.*|--initial-cluster=$peers|" "$work/made/etcd.yaml"; fi
  if [[ ! -e $manifests/etcd.yaml ]]; then
    place_manifest
  elif ! is_same "$work/made/etcd.yaml" "$manifests/etcd.yaml"; then
    # After a failed init, the kubelet would leave the old pod running, and kill it as the API server starts.
    without_pods etcd place_manifest
  fi
}

# etcd promotes a learner only once it has caught up.
promote() {
  read_members || return
  if is_learner; then ask_the_others member promote "$(own_line | cut -d , -f 1)"; fi
}

# etcd takes one learner at a time, so a failed one must not stay. It has no vote, and no data of its own.
withdraw() {
  if read_members && is_learner && remove_own_member; then
    rm -f "$manifests/etcd.yaml"
    stop_static_pod etcd
    rm -rf $data
  fi
}

explain_and_fail() {
  local id
  id=$(container_of etcd --all) || id=
  if [[ -z $id ]] || ! crictl logs --tail 4 "$id"; then journalctl -u kubelet -n 6 -o cat --no-pager; fi &>"$work/why"
  if [[ -s $work/members ]]; then withdraw || true; fi
  echo "== diagnosis"
  cat "$work/why"
  fail "etcd did not come up here. Check etcd's settings, and the firewalls on the way to port 2380 of $ip."
}

join_etcd() {
  refuse_unknown_data
  if [[ -d $data ]]; then require_same_record; fi
  # An unfinished init or join keeps its own record.
  if [[ $(value_in "$state/attempt" by) != @(init|join) ]]; then note_attempt; fi
  require_needed_files
  write_patches
  install_certificates
  if ! kubelet_is_known; then write_standalone_kubelet; fi
  systemctl restart kubelet
  # This is a later try. The first member has nobody to ask, and the second may be needed for a quorum to answer.
  if [[ -d $data ]] && read_members && ! own_line; then set_data_aside; fi
  if [[ ! -d $data && $bootstraps == true ]]; then start_anew; fi
  if [[ ! -d $data ]]; then become_learner; fi
  write_manifest
  if [[ -s $work/members ]]; then eventually "$kubeadm_seconds" promote || explain_and_fail; fi
  eventually "$kubeadm_seconds" is_healthy etcd || explain_and_fail
  if ! has_node_object; then
    sync --file-system /etc/kubernetes /var/lib/kubelet
    record_checksums
    printf '%s\n' "$record" "$this_run" "ca=$ca" | put "$state/member" 600
  fi
}

begin
lock
write_etcd_config
if [[ ! -e $state/member ]]; then
  join_etcd
elif [[ $(value_in "$state/member" ca) == "$ca" ]]; then
  require_same_record
else
  fail "this host's etcd is not of this stack's cluster. Was the first control plane reset, or rebuilt by hand?"
fi
rm -f "$state/snapshot.db"
say "is a member of etcd"
if ! has_node_object; then report "$(node_record)" "$this_run"; fi
