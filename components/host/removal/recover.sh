# shellcheck shell=bash
# This step makes this host etcd's only member, with the data that it has. It does nothing while there is a quorum.
# At every start, --force-new-cluster throws all other members out. So it is never written to a file: etcd runs with it
# once, in a container that has no network and that nothing starts again.
: "${scripts:?}" "${node:?}" "${backup_folder:?}" "${kubeadm_seconds:?}"
declare -a lost_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/curl.sh"
source "$scripts/lib/etcd.sh"

container=slipway-etcd-recover

remove_container() {
  ctr --namespace k8s.io tasks delete --force "$container" || true
  ctr --namespace k8s.io containers delete "$container" || true
  ctr --namespace k8s.io snapshots delete "$container" || true
  systemctl stop "$container.timer" || true
} &>/dev/null

# A recovery by an earlier release may have been interrupted.
remove_the_flag() {
  if grep -qF -e '- --force-new-cluster' "$manifests/etcd.yaml"; then
    grep -vF -e '- --force-new-cluster' "$manifests/etcd.yaml" >"$work/etcd.yaml"
    without_etcd put "$manifests/etcd.yaml" 600 <"$work/etcd.yaml"
  fi
}

# The peer port answers without a quorum. It offers HTTP/2, and then answers only HTTP/1.1.
list_peers() {
  local pki=/etc/kubernetes/pki/etcd
  run_curl -gfsS --http1.1 --max-time 3 --cacert <(cat $pki/ca.crt) --cert <(cat $pki/peer.crt) \
    --key <(cat $pki/peer.key) "https://$(bracketed "$own_ip"):2380/members" | grep -oE 'https://[^"]+:2380' |
    sed -E 's,https://(.*):2380,\1,' | tr -d '[]' >"$work/peers"
}

# This goes by etcd's own list, since a step that is run again from an old state names the members of its time.
require_the_others_lost() {
  local ip
  eventually "$kubeadm_seconds" list_peers ||
    fail "etcd does not run here. Look at its log with crictl, or restore a backup in a new stack."
  while read -r ip; do
    if [[ $ip == "$own_ip" ]]; then continue; fi
    if [[ " ${lost_ips[*]} " != *" $ip "* ]]; then
      fail "etcd has a member at $ip that is not marked lost. Bring it back, or give its entry lost: true."
    fi
    # shellcheck disable=SC2016
    if timeout 3 bash -c ': <"/dev/tcp/$1/2380"' - "$ip" 2>/dev/null; then
      fail "etcd still runs at $ip, and could go on as a second cluster. Stop that host, or do not mark it lost."
    fi
  done <"$work/peers"
}

copy_data() {
  local copy error
  copy=$backup_folder/before-recovery-$node-$(date -u +%Y%m%dT%H%M%SZ)
  say "copying etcd's data to $copy"
  error=$(copy_member_directory "$copy" 2>&1) || cannot_write "$copy" "$copy.partial" "$error"
}

copy_member_directory() {
  make_private_directory "$backup_folder" || return
  cp -a /var/lib/etcd/member "$1.partial" || return
  sync --file-system "$1.partial" || return
  mv "$1.partial" "$1"
}

has_started() { grep -q 'ready to serve client requests' "$work/etcd"; }
has_ended() { ! kill -0 "$1"; }
has_started_or_ended() { has_started || has_ended "$1"; }

run_alone() {
  local pid client=http://127.0.0.1:2379
  # This timer ends the container if the step is killed, since the container would keep etcd's data locked.
  systemd-run --quiet --collect --unit "$container" --on-active $((kubeadm_seconds + 10)) \
    "$home/bin/ctr" --namespace k8s.io tasks delete --force "$container" || return
  # etcd runs with no quota, since the manifest's may be larger than the default.
  ctr --namespace k8s.io run --rm --mount type=bind,src=/var/lib/etcd,dst=/var/lib/etcd,options=rbind:rw \
    "$(image_of etcd)" "$container" etcd --force-new-cluster --name "$node" --data-dir /var/lib/etcd \
    --listen-peer-urls http://127.0.0.1:2380 --listen-client-urls $client --advertise-client-urls $client \
    --quota-backend-bytes=-1 &>"$work/etcd" 3>&- 4>&- 5>&- &
  pid=$!
  eventually "$kubeadm_seconds" has_started_or_ended "$pid" || true
  ctr --namespace k8s.io tasks kill "$container" || true
  eventually 20 has_ended "$pid" || true
  remove_container
  if ! has_started; then
    tail -n 5 "$work/etcd"
    fail "etcd did not start on its own. Run again, or restore a backup in a new stack."
  fi
}

force_new_cluster() {
  local old
  require_the_others_lost
  copy_data
  say "making $node the only member of etcd"
  old=$(container_of etcd --all)
  without_etcd run_alone
  await_static_pod etcd "$old" || fail "etcd did not come back. Look at its log with crictl."
  if runs_api_server; then restart_all_but_etcd; fi
}

begin
lock
own_ip=$(value_in "$state/member" ip)
# A recovery that was killed may have left its container running, and the kubelet stopped.
remove_container
systemctl start kubelet
remove_the_flag
if ! eventually 20 is_healthy etcd; then force_new_cluster; fi
if runs_api_server; then
  eventually "$kubeadm_seconds" is_healthy kube-apiserver || fail "the API server did not come back."
fi
