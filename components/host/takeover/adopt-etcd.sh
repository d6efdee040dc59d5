# shellcheck shell=bash
# This step makes this host's member of etcd Slipway's static pod, on the same data. Its id and its peer URL stay.
: "${scripts:?}" "${role:?}" "${ip:?}" "${kubeadm_seconds:?}" "${etcd_config:?}" "${kubelet_patch?}"
: "${own_kubelet_keys?}"
declare -a upstream_dns cluster_dns
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/rescue.sh"

# This asks the member whether it is a service or a pod.
etcdctl() { etcdctl_at "$(client_urls "$ip")" "$@"; }

has_service() { [[ -e /etc/systemd/system/etcd.service ]]; }

has_ended() {
  local id
  id=$(container_of etcd) || return
  [[ -z $id ]]
}

start_standalone_kubelet() {
  write_patches
  write_etcd_config
  write_standalone_kubelet
  systemctl start kubelet
}

back_to_the_service() {
  local id outcome="Its service runs again."
  id=$(container_of etcd --all) || id=
  if [[ -z $id ]] || ! crictl logs --tail 4 "$id"; then journalctl -u kubelet -n 6 -o cat --no-pager; fi &>"$work/why"
  rm -f "$manifests/etcd.yaml"
  eventually 90 has_ended || true
  systemctl enable --quiet --now etcd || outcome="Its service does not run either: see journalctl -u etcd."
  echo "== diagnosis"
  cat "$work/why"
  fail "etcd did not come up as a static pod. $outcome"
}

service_to_pod() {
  local earlier=''
  if [[ ! -e $manifests/etcd.yaml ]]; then
    require_spare_member
    earlier=$(container_of etcd --all)
    say "moving etcd from its service to a static pod"
    arm_rescue "[ -e $manifests/etcd.yaml ] || systemctl start etcd"
    # A leader hands over before it stops.
    systemctl stop etcd
    put "$manifests/etcd.yaml" 600 <"$takeover/wanted/etcd.yaml"
    disarm_rescue
  fi
  retire_unit etcd.service
  await_static_pod etcd "$earlier" impatient || back_to_the_service
}

begin_step
if has_node_object; then require_step node; fi
mark_as_begun
if ! has_node_object; then start_standalone_kubelet; fi
# A member that is a static pod already restarts in adopt-control-plane, so that its API server stops only once.
if has_service; then service_to_pod; fi
end_step etcd
