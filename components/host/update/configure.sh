# shellcheck shell=bash
# This step saves the settings in the cluster, for joins and upgrades, once they have worked on every control plane. It
# then applies the settings of kube-proxy, which it first tries on this node.
: "${scripts:?}" "${node:?}" "${record:?}" "${kubeadm_config:?}" "${is_upgrade:?}" "${runs_proxy:?}"
: "${kubeadm_seconds:?}" "${coredns_patch?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/undo.sh"
source "$scripts/lib/records.sh"

in_system() { admin -n kube-system "$@"; }
own_proxy() { in_system "$1" pods -l k8s-app=kube-proxy --field-selector "spec.nodeName=$node" "${@:2}"; }

# write_proxy_config FILE
write_proxy_config() { eventually 30 in_system patch configmap kube-proxy --type merge --patch-file "$1"; }

proxy_state() {
  local containers='.items[*].status.containerStatuses[*]'
  own_proxy get -o "jsonpath={$containers.restartCount} {$containers.ready}"
}

proxy_has_started() { [[ $(proxy_state) =~ ^(0\ true|[1-9]) ]]; }

restart_own_proxy() {
  own_proxy delete --request-timeout 0 --timeout 90s || return
  eventually 90 proxy_has_started || return
  sleep 5
  [[ $(proxy_state) == "0 true" ]]
}

converge_proxy() {
  local good=$state/undo/kube-proxy/config.json as_patch='jsonpath={"{"}"data":{.data}{"}"}'
  # kubeadm 1.37 may start the next document on the separator's line.
  kubeadm init phase addon kube-proxy --config "$work/kubeadm.yaml" --print-manifest |
    sed -n '/^kind: ConfigMap$/,/^---/{/^---/!p}' |
    admin label --local -f - slipway=probe -o "$as_patch" >"$work/wanted.json"
  in_system get configmap kube-proxy -o "$as_patch" >"$work/live.json"
  if is_same "$work/wanted.json" "$work/live.json" && ! is_in_progress kube-proxy; then return; fi
  say "restarting kube-proxy"
  if ! is_in_progress kube-proxy; then put "$good" 600 <"$work/live.json"; fi
  write_proxy_config "$work/wanted.json"
  if ! restart_own_proxy; then
    in_system logs --tail 4 "$(own_proxy get -o name)" &>"$work/why" || true
    write_proxy_config "$good"
    restart_own_proxy || true
    end_change kube-proxy
    cat "$work/why"
    fail "kube-proxy did not come up with the new settings. Its old ones are back. Fix the stack file, and run again."
  fi
  eventually 30 in_system rollout restart daemonset/kube-proxy
  end_change kube-proxy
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
say "saving the settings in the cluster"
printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
eventually 60 kubeadm init phase upload-config all --config "$work/kubeadm.yaml"
if [[ $is_upgrade == true ]]; then
  eventually "$kubeadm_seconds" api_servers_are_alike || fail "$(tail -n 1 "$work/try")"
  mkdir "$work/patches"
  if [[ $coredns_patch ]]; then printf '%s' "$coredns_patch" >"$work/patches/corednsdeployment+json.json"; fi
  eventually 60 kubeadm upgrade node phase addon all --patches "$work/patches"
fi
if [[ $runs_proxy == true ]]; then converge_proxy; fi
printf '%s\n' "$record" | put "$state/configured" 600
report "$record"
