# shellcheck shell=bash
# Joins the cluster, once. An attempt that the cluster may already count on is resumed, and never undone.
: "${scripts:?}" "${record:?}" "${ca:?}" "${kubeadm_config:?}" "${discovery:?}" "${kubeadm_seconds:?}"
: "${control_plane_ips:?}" "${endpoint:?}" "${role:?}" "${encryption_keys?}" "${ca_certificate:?}"
: "${restored_files?}" "${encryption_file?}"
declare -a network_images
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
[[ $role == worker ]] || source "$scripts/lib/etcd-image.sh"
[[ $role == worker ]] || source "$scripts/lib/kube-vip.sh"

kubelet_is_known() { [[ -s /var/lib/kubelet/pki/kubelet-client-current.pem && -s /etc/kubernetes/kubelet.conf ]]; }

reach_the_api() {
  eventually "$kubeadm_seconds" curl --disable -gfsSk --max-time 3 "https://$endpoint/readyz" ||
    fail "no API server answers through $endpoint. Check that, and the firewalls on the way to port 6443 of ${control_plane_ips[*]}."
}

# Unawaited, while kubeadm mostly waits. The kubelet pulls what this does not get.
pull_ahead() {
  local image
  for image in "${network_images[@]}"; do
    systemd-run --quiet --collect --no-block -p RuntimeMaxSec=900 "$home/bin/crictl" pull -- "$image" || true
  done
}

join_cluster() {
  local skip=
  if [[ $(value_in "$state/attempt" by) == join ]] && { kubelet_is_known || [[ -d /var/lib/etcd/member ]]; }; then
    say "resuming an unfinished join"
    require_ca "$ca"
    require_same_record
    skip=preflight
    # kubeadm refuses that phase for a Node that is Ready.
    if kubelet_is_known; then skip+=,kubelet-start && systemctl start kubelet; fi
  elif [[ -e $state/attempt ]]; then
    set_attempt_aside
  else
    refuse_unknown_data
  fi
  if [[ $restored_files ]]; then unpack_restored_files "$restored_files" "$encryption_file"; fi
  require_needed_files
  start_balancer
  reach_the_api
  pull_ahead
  # They hold the token, so they stay in memory, and go when this step ends.
  cd "$work" || exit
  printf '%s' "$kubeadm_config" >join.yaml
  printf '%s' "$discovery" >discovery.conf
  printf '%s' "$ca_certificate" >ca.crt
  write_patches
  [[ $skip ]] || note_attempt
  [[ -z $encryption_keys ]] || put_output /etc/kubernetes/slipway/encryption.yaml 600 base64 -d <<<"$encryption_keys"
  if ! (run_kubeadm join --config join.yaml --skip-phases "$skip"); then
    [[ $role == worker ]] || withdraw_learner &>"$work/withdrawn" || true
    exit 1
  fi
  [[ $role == worker ]] || place_kube_vip admin.conf
  become_member
}

begin
lock
if has_finished; then
  require_ca "$ca"
  require_same_record
else
  join_cluster
fi
say "joined"
report_membership
