# shellcheck shell=bash disable=SC2154
# This library runs etcd's binaries from its image, for when no etcd member runs on this host.

etcd_scratch=/var/lib/etcd/slipway-restore

# in_etcd_image [OPTION]... -- BINARY ARGUMENT...: runs the binary, which sees $etcd_scratch as /scratch.
in_etcd_image() {
  local image options=(--rm --mount "type=bind,src=$etcd_scratch,dst=/scratch,options=rbind:rw")
  image=$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" | grep /etcd:)
  while [[ $1 != -- ]]; do
    options+=("$1")
    shift
  done
  ctr --namespace k8s.io run "${options[@]}" "$image" "slipway-$2-$$" "${@:2}"
}

# A step that was killed may have left its etcd running.
new_etcd_scratch() {
  local id
  for id in $(ctr --namespace k8s.io tasks list --quiet | grep ^slipway-etcd || true); do
    ctr --namespace k8s.io tasks delete --force "$id" || true
  done
  rm -rf "$etcd_scratch"
  install -d -m 700 /var/lib/etcd "$etcd_scratch"
}

peer_url() { echo "https://$(bracketed "$ip"):2380"; }

# as_only_member BINARY ARGUMENT...: runs it with the options that make this node the one member of a new etcd cluster.
as_only_member() {
  in_etcd_image -- "$@" --data-dir /scratch/data --name "$node" --initial-cluster "$node=$(peer_url)" \
    --initial-advertise-peer-urls "$(peer_url)"
}

etcd_serves() { grep -q 'ready to serve client requests' "$work/etcd"; }
etcd_serves_or_has_ended() { etcd_serves || ! kill -0 "$1"; }

# etcd is bootstrapped here, so that its manifest never says `new`. With that, a first member that has lost its data
# would start a second cluster.
bootstrap_etcd() {
  local client=http://127.0.0.1:2379 status=0
  new_etcd_scratch
  as_only_member etcd --listen-peer-urls http://127.0.0.1:2380 --listen-client-urls $client \
    --advertise-client-urls $client --heartbeat-interval 10 --election-timeout 100 &>"$work/etcd" &
  eventually "$kubeadm_seconds" etcd_serves_or_has_ended $! || true
  etcd_serves || status=1
  ctr --namespace k8s.io tasks kill "slipway-etcd-$$" || true
  wait $! || true
  if ((status != 0)); then
    tail -n 5 "$work/etcd"
    fail "etcd did not start."
  fi
  mv "$etcd_scratch/data/member" /var/lib/etcd/
  rm -rf "$etcd_scratch"
}

ask_the_members() {
  local each pki=/etc/kubernetes/pki/etcd options=()
  for each in "${control_plane_ips[@]}"; do
    if [[ $each != "$ip" ]]; then options+=(--endpoints "https://$(bracketed "$each"):2379"); fi
  done
  in_etcd_image --net-host --mount "type=bind,src=$pki,dst=$pki,options=rbind:ro" -- etcdctl "${options[@]}" \
    --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}

# withdraw_learner cleans up after a failed join. etcd takes one learner at a time, and a learner has no vote and no
# data of its own.
withdraw_learner() {
  local id
  new_etcd_scratch
  if id=$(ask_the_members member list | grep -F ", $(peer_url), " | grep ', true$' | cut -d , -f 1); then
    # The learner stops first, or it could be promoted in the meantime.
    rm -f /etc/kubernetes/manifests/etcd.yaml
    if ask_the_members member remove "$id"; then rm -rf /var/lib/etcd/member; fi
  fi
  rm -rf "$etcd_scratch"
}
