# shellcheck shell=bash
# This step updates a node to what `prepare` has staged, and to the wanted settings. It restarts only what differs, and
# rolls back what does not come up again.
: "${scripts:?}" "${role:?}" "${kubernetes_version:?}" "${downloads:?}" "${containerd_config:?}" "${balancer_image?}"
: "${swap:?}" "${kubeadm_config:?}" "${kubelet_patch?}" "${applied:?}" "${record:?}" "${ignored_checks?}" "${leads:?}"
: "${is_drained:?}" "${gets_programs:?}" "${kubeadm_seconds:?}" "${awaits_network:?}" "${node:?}"
: "${overwrites:?}" "${mark:?}" "${awaits_pods:?}" "${ready_seconds:?}" "${ip:?}" "${own_kubelet_keys?}" "${kube_vip?}"
: "${kubelet_flags?}" "${etcd_config=}" "${proxy_mode=}"
declare -a proxy upstream_dns cluster_dns certificate_names
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/artifacts.sh"
source "$scripts/lib/kubeadm.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/kube-proxy.sh"
source "$scripts/lib/ready-pods.sh"
source "$scripts/lib/services.sh"
source "$scripts/lib/capabilities.sh"
if runs_api_server || runs_etcd; then source "$scripts/lib/control-plane.sh"; fi

# The step `configure` upgrades the addons, once every API server is new.
run_kubeadm_upgrade() {
  local ignored=CreateJob,ControlPlaneNodesReady${ignored_checks:+,$ignored_checks}
  local options=(--patches "$config/patches" --ignore-preflight-errors "$ignored" --skip-phases "control-plane,addon")
  if runs_api_server && [[ $leads == true ]]; then
    eventually 60 upload_settings || fail "the settings could not be saved in the cluster."
    run_kubeadm upgrade apply "v$kubernetes_version" --yes "${options[@]}"
  else
    run_kubeadm upgrade node "${options[@]}"
  fi
}

# The pods get kubeadm's manifests, but not from `kubeadm upgrade`, which would leave the API server hanging while etcd
# restarts. They restart together with the kubelet: a kubelet of a new minor kills every static pod that it finds.
upgrade_control_plane() {
  # An upgrade that was cut off later has done this, and may have left no API to ask.
  if [[ $(image_of kube-apiserver) != *":v$kubernetes_version" ]] && ! is_in_progress kube-apiserver; then
    eventually "$kubeadm_seconds" is_healthy kube-apiserver || true
    run_kubeadm_upgrade
    renew_all
  fi
  patch_shutdown
  with_kubelet=install_kubelet converge_static_pods upgrade
  if are_active kubelet; then end_change kubelet; fi
  restart_kube_vip
}

upgrade() {
  # kubeadm writes over the kubelet's config.
  begin_kubelet_change
  if runs_api_server; then
    upgrade_control_plane
    return
  fi
  if has_node_object; then run_kubeadm_upgrade; fi
  if runs_etcd; then upgrade_etcd_member; fi
}

this_node_is_healthy() {
  as_kubelet get node "$node" >/dev/null || return
  list_nodes as_kubelet "$node" || return
  is_healthy_node "$node"
}

changes_binaries() { [[ $gets_programs == true ]] && ! are_active kubelet containerd runc; }
needs_a_drain() { [[ $proxy_mode ]] || changes_binaries; }

begin
lock
running=$(kubelet_version)
is_at_most "$running" "$kubernetes_version" ||
  fail "it runs Kubernetes $running, which is newer than $kubernetes_version. Set kubernetesVersion to that."
require_needed_files
# An update that was cut off has passed this check, and may have left the node unable to reach the API.
if has_node_object && needs_a_drain && ! is_in_progress update; then require_drained "$mark"; fi
begin_update
if [[ $awaits_pods == true ]]; then note_ready_pods; fi
activate_only kubeadm kubectl
write_configs
did_read_keys=false
if runs_api_server; then
  require_api_files
  refuse_to_lose_keys
  if reads_keys; then did_read_keys=true; fi
fi
if runs_etcd && [[ $is_drained == true || $gets_programs == true ]]; then require_spare_member; fi
# The kubelet moves last, so its version says whether kubeadm is done.
is_upgrade=false
if [[ $running != "$kubernetes_version" && $gets_programs == true ]]; then is_upgrade=true; fi
if runs_etcd; then protect_etcds_voters $is_upgrade; fi
if [[ $is_upgrade == true ]]; then upgrade; fi
ln -sfn "$scripts" "$home/current"
if [[ $balancer_image ]]; then install_load_balancer_unit; fi
converge_containerd
converge_kubelet
if runs_api_server || runs_etcd; then converge_static_pods; fi
if runs_api_server; then
  converge_certificate
  if [[ $did_read_keys == false ]] && reads_keys; then announce_keys "$(key_names_in_file)"; fi
fi
if [[ $balancer_image ]]; then converge_load_balancer; fi
if has_node_object; then eventually "$kubeadm_seconds" this_node_is_healthy || fail "$(tail -n 1 "$work/try")"; fi
if [[ $proxy_mode ]]; then change_proxy_mode; fi
printf '%s\n' "$applied" | put "$state/applied" 600
record_checksums
remove_unused_downloads
if [[ $awaits_pods == true ]]; then await_ready_pods; fi
end_change pods
say "updated"
report_kept_edits
report "$applied" "$record"
