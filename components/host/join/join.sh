# shellcheck shell=bash
# This step joins the cluster, once. An attempt that the cluster may already count on is resumed, and never undone.
: "${scripts:?}" "${record:?}" "${ca:?}" "${kubeadm_config:?}" "${discovery:?}" "${kubeadm_seconds:?}"
: "${control_plane_ips:?}" "${endpoint:?}" "${role:?}" "${encryption_keys?}" "${ca_certificate:?}"
: "${restored_files?}" "${encryption_file?}" "${fixed_keys:?}" "${this_run:?}" "${has_balancer:?}" "${ip:?}"
: "${kubelet_patch?}" "${own_kubelet_keys?}" "${kube_vip?}" "${etcd_ca_key=}"
declare -a upstream_dns cluster_dns
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/curl.sh"
if runs_etcd; then source "$scripts/lib/etcd-image.sh"; fi
if runs_api_server; then source "$scripts/lib/kube-vip.sh"; fi

# The step `etcd` has added a separate member by now.
adds_etcd_member() { runs_etcd && ! etcd_is_separate; }
has_added_etcd_member() { adds_etcd_member && [[ -d /var/lib/etcd/member ]]; }

reach_the_api() {
  eventually "$kubeadm_seconds" run_curl -gfsSk --max-time 3 "https://$endpoint/readyz" ||
    fail "no API server answers through $endpoint." \
      "Check that, and the firewalls on the way to port 6443 of ${control_plane_ips[*]}."
}

# A control plane's kubelet asks its own API server for a certificate, and doubles its pause after each failure. So it
# would sleep for up to 16 s more once that server is up. A restart makes it ask at once.
wake_kubelet() {
  while [[ -d /proc/$$ ]] && ! kubelet_is_known; do
    if run_curl -fsSk --max-time 3 https://127.0.0.1:6443/readyz; then exec systemctl try-restart kubelet; fi
    sleep 0.3
  done
}

# The kubelet of an unfinished join could get its certificate and register while kubeadm is on its way to starting it.
# So one that has none yet is stopped. Its pods go on running.
hold_back_kubelet() {
  if kubelet_is_known; then return 0; fi
  systemctl stop kubelet
  if kubelet_is_known; then systemctl start kubelet; fi
}

join_cluster() {
  local skip=
  if [[ $(value_in "$state/attempt" by) == join ]] && { kubelet_is_known || has_added_etcd_member; }; then
    say "resuming an unfinished join"
    require_ca "$ca"
    require_same_record
    skip=preflight
    systemctl start kubelet
  elif [[ -e $state/attempt && $(value_in "$state/attempt" by) != etcd ]]; then
    set_attempt_aside
  else
    refuse_unknown_data
  fi
  if [[ $restored_files ]]; then unpack_restored_files "$restored_files" "$encryption_file"; fi
  require_needed_files
  start_load_balancer
  reach_the_api
  # These files hold the token, so they stay in memory, and go when this step ends.
  cd "$work" || exit
  printf '%s' "$kubeadm_config" >join.yaml
  printf '%s' "$discovery" >discovery.conf
  printf '%s' "$ca_certificate" >ca.crt
  # kubeadm gives a worker the bundle of cluster-info, which is the first CA alone after a restore.
  first_certificate <ca.crt >signer.crt
  remember_ca ca.crt
  remember_ca signer.crt
  write_patches
  if runs_api_server; then
    patch_shutdown
    keep_signer ca.crt
  fi
  if [[ -z $skip ]]; then note_attempt; fi
  if [[ $encryption_keys ]]; then
    put_output /etc/kubernetes/slipway/encryption.yaml 600 base64 -d <<<"$encryption_keys"
  fi
  if [[ $etcd_ca_key ]]; then put_output /etc/kubernetes/pki/etcd/ca.key 600 base64 -d <<<"$etcd_ca_key"; fi
  if [[ $skip ]]; then hold_back_kubelet; fi
  # kubeadm refuses that phase for a Node that is Ready.
  if [[ $skip ]] && kubelet_is_known; then skip+=,kubelet-start; fi
  if runs_api_server; then (wake_kubelet &>/dev/null 3>&- 4>&- 5>&- &); fi
  if ! (run_kubeadm join --config join.yaml --skip-phases "$skip"); then
    if [[ $skip ]]; then systemctl start kubelet; fi
    if adds_etcd_member; then withdraw_learner &>"$work/withdrawn" || true; fi
    exit 1
  fi
  if runs_api_server; then place_kube_vip admin.conf; fi
  mark_as_joined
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
report_joined_node
