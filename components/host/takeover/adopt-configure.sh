# shellcheck shell=bash
# This step rewrites the ConfigMaps from which joins, upgrades and kube-proxy take their settings. With the old ones, an
# upgrade would bring back the old paths and etcd's old endpoints.
: "${scripts:?}" "${node:?}" "${kubeadm_config:?}" "${endpoint:?}" "${runs_proxy:?}" "${kubeadm_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/kube-proxy.sh"

begin_step
require_step control-plane
wait_for_api "$kubeadm_seconds"
say "saving the settings in the cluster"
printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
eventually 60 kubeadm init phase upload-config all --config "$work/kubeadm.yaml"
eventually 60 update_cluster_info with_server "$endpoint"
if [[ $runs_proxy == true ]]; then converge_proxy; fi
