# shellcheck shell=bash
# This step takes a backup before the first node changes. It is of the cluster as Slipway will run it, so that
# `restoreFrom` takes it with the same stack file. The step also saves the ConfigMaps for the way back.
: "${scripts:?}" "${backup_folder:?}" "${backup_keep:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/backup.sh"
source "$scripts/lib/old-cluster.sh"

# With this role, etcd is asked where the API server finds it, whether that is a service or a pod.
role=api-server manifests=$takeover/wanted
node_record() { printf '%s\n' "$(<"$takeover/record")" "ca=$(ca_hash)"; }

config_maps() {
  local each
  for each in kube-system/{kubeadm-config,kubelet-config,kube-proxy} kube-public/cluster-info; do
    admin -n "${each%/*}" get configmap "${each#*/}" --ignore-not-found -o yaml |
      sed -E '/^  (resourceVersion|uid):/d' || return
    echo ---
  done
}

begin_step
if [[ -e $takeover/begun ]]; then exit 0; fi
put_output "$takeover/configmaps.yaml" 600 config_maps
keep_backup upgrade
