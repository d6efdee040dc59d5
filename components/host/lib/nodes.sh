# shellcheck shell=bash disable=SC2154
# Nodes in the API: their health, and cordoning and draining them.
source "$scripts/lib/api.sh"

# $work/nodes gets "NAME|READY|KUBELET|BOOT_ID|MESSAGE" for each. list_nodes KUBECTL [NAME]
list_nodes() {
  local ready='.status.conditions[?(@.type=="Ready")]'
  "$1" get nodes ${2:+--field-selector "metadata.name=$2"} >"$work/nodes" -o "jsonpath={range .items[*]}{.metadata.name}|{$ready.status}|{.status.nodeInfo.kubeletVersion}|{.status.nodeInfo.bootID}|{$ready.message}{\"\\n\"}{end}"
}

line_of() { grep -- "^${1//./\\.}|" "$work/nodes"; }

# Ready; or, where nobody waits for the pod network, lacking only that.
is_well() {
  local line
  line=$(line_of "$1") || line="$1|there is no such Node"
  [[ $line == "$1|True|"* || ($awaits_network == false && $line == "$1|False|"*NetworkPluginNotReady*) ]] ||
    { echo "$1 is not Ready: ${line##*|}" && return 1; }
}

# The annotation marks the cordon as Slipway's: an operator's own stays.
cordon() {
  [[ -z $(admin get node "$1" -o 'jsonpath={.spec.unschedulable}') ]] || return 0
  touch "$work/cordoned-$1"
  admin patch node "$1" -p '{"metadata":{"annotations":{"slipway/cordoned":"true"}},"spec":{"unschedulable":true}}'
}

uncordon() {
  local ours
  ours=$(admin get node "$1" --ignore-not-found -o 'jsonpath={.metadata.annotations.slipway/cordoned}') || return
  [[ -z $ours ]] || admin patch node "$1" -p '{"metadata":{"annotations":{"slipway/cordoned":null}},"spec":{"unschedulable":null}}'
}

undo_cordons() {
  local mark
  for mark in "$work"/cordoned-*; do eventually 30 uncordon "${mark#"$work"/cordoned-}"; done
}

# pods_on NODE GO_CONDITION: as NAMESPACE/NAME.
pods_on() {
  admin get pods --all-namespaces --field-selector "spec.nodeName=$1,status.phase!=Succeeded,status.phase!=Failed" \
    -o "go-template={{range .items}}{{if $2}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}"
}

refuse_unmanaged_pods() {
  local pods
  pods=$(pods_on "$1" 'not .metadata.ownerReferences')
  [[ -z $pods ]] || fail "$1 has pods that nothing would start again: ${pods:0:300}- delete them, or add $1 to forceDrain."
}

# CoreDNS has no disruption budget, so its pods leave one at a time, across all the drains of a batch.
move_dns_away() (
  flock -w "$drain_seconds" 7 || exit 0
  for pod in $(admin -n kube-system get pods -l k8s-app=kube-dns --field-selector "spec.nodeName=$1" -o name); do
    admin -n kube-system delete --wait=false "$pod"
    sleep 1
    admin -n kube-system rollout status deployment/coredns --timeout 30s --request-timeout 0 || break
  done
) 7<"$state/owner"

# Only the API server's own answer names the budget.
explain_stuck_drain() {
  local namespace pod budget
  read -r pod namespace < <(sed -nE 's|.*evicting pods/"([^"]+)" -n "([^"]+)".*|\1 \2|p' "$work/drain" | tail -n 1) || true
  if [[ ${pod:-} ]]; then
    budget=$(admin create -v 8 --raw "/api/v1/namespaces/$namespace/pods/$pod/eviction?dryRun=All" -f - 2>&1 \
      <<<"{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"$pod\"}}" |
      grep -om 1 'disruption budget [^ ]* [^"\\]*') || true
  fi
  if [[ ${budget:-} ]]; then
    echo "pod $namespace/$pod cannot leave: the $budget. Make room for it, or loosen the budget."
  else
    echo "$(grep -iE '^error' "$work/drain" | tail -n 1 | cut -c 1-300). Mend that, or raise timeouts.drain."
  fi
}

# drain NODE [FLAG]...
drain() {
  local cause
  say "draining $1"
  eventually 30 cordon "$1"
  [[ ${awaits_network:-} == false ]] || move_dns_away "$1" || true
  admin drain "$@" --ignore-daemonsets --delete-emptydir-data --timeout "${drain_seconds}s" &>"$work/drain" && return
  cause=$(explain_stuck_drain)
  undo_cordons
  fail "$1 was not drained in $drain_seconds s, and is as it was: $cause"
}
