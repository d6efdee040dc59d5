# shellcheck shell=bash
# This step saves the settings in the cluster, for joins and upgrades, once they have worked on every control plane. It
# then applies the settings of kube-proxy, which it first tries on this node.
: "${scripts:?}" "${node:?}" "${record:?}" "${kubeadm_config:?}" "${is_upgrade:?}" "${runs_proxy:?}"
: "${kubeadm_seconds:?}" "${coredns_patch?}" "${takes_coredns_at=}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/kube-proxy.sh"
source "$scripts/lib/records.sh"

in_system() { admin -n kube-system "$@"; }

# kubeadm will replace the Deployment, and add its Service at the tenth address. The old Service selects the same pods.
require_coredns_to_fit() {
  local holder mounts remedy="Change that, or set network.coreDns to kept again."
  holder=$(admin get services -A --field-selector "spec.clusterIP=$takes_coredns_at" -o name)
  [[ $holder == @(|service/kube-dns) ]] || fail "kubeadm's CoreDNS needs $takes_coredns_at, which $holder has. $remedy"
  holder=$(in_system get service kube-dns --ignore-not-found -o 'jsonpath={.spec.clusterIP}')
  [[ $holder == @(|"$takes_coredns_at") ]] || fail "the Service kube-dns is not at $takes_coredns_at. $remedy"
  mounts=$(in_system get deployment coredns \
    -o 'jsonpath={.spec.template.spec.volumes[*].name} {.spec.template.spec.volumes[*].configMap.items[*].key}')
  [[ $mounts == "config-volume "@(|Corefile) ]] || fail "CoreDNS mounts more than its Corefile ($mounts). $remedy"
}

# kubeadm silently leaves CoreDNS and kube-proxy as they are while the API servers' pods show different images.
api_servers_are_alike() {
  local pods old
  pods=$(in_system get pods -l component=kube-apiserver \
    -o 'jsonpath={range .items[*]}{.spec.nodeName} {.spec.containers[0].image}{"\n"}{end}') || return
  old=$(grep -v ":v$running$" <<<"$pods" | cut -d ' ' -f 1 | paste -sd ' ') || true
  if [[ $old || $'\n'$pods != *$'\n'"$node "* ]]; then
    echo "the API server of ${old:-$node} is not shown to run $running. Upgrade or remove that node, and run again."
    return 1
  fi
}

begin
lock
# The saved version is what later joins and upgrades start from.
running=$(kubelet_version)
if ! grep -qxF "kubernetesVersion=$running" <<<"$record"; then
  fail "it runs Kubernetes $running, which is not the stack file's. Run pulumi up with no --target or --exclude."
fi
wait_for_api "$kubeadm_seconds"
if [[ $takes_coredns_at ]]; then require_coredns_to_fit; fi
say "saving the settings in the cluster"
printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
eventually 60 kubeadm init phase upload-config all --config "$work/kubeadm.yaml"
if [[ $is_upgrade == true || $takes_coredns_at ]]; then
  eventually "$kubeadm_seconds" api_servers_are_alike || fail "$(tail -n 1 "$work/try")"
  mkdir "$work/patches"
  if [[ $coredns_patch ]]; then printf '%s' "$coredns_patch" >"$work/patches/corednsdeployment+json.json"; fi
  addons=coredns
  if [[ $is_upgrade == true ]]; then
    addons=all
    clear_empty_chains
  fi
  eventually 60 kubeadm upgrade node phase addon $addons --patches "$work/patches"
fi
if [[ $runs_proxy == true ]]; then converge_proxy; fi
printf '%s\n' "$record" | put "$state/configured" 600
report "$record"
