# shellcheck shell=bash
# This step parts a new cluster's CoreDNS pods while its control planes are still joining. A new pod takes 10 s to be
# Ready, which `ready` would otherwise have to wait for. That step does whatever this one leaves undone.
: "${scripts:?}"
declare -a pair
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

dns_pods() { admin -n kube-system "$1" pods -l k8s-app=kube-dns "${@:2}"; }

part_the_pods() {
  local hosts pod
  admin wait --timeout 60s --for condition=Ready nodes "${pair[@]}" || return
  dns_pods wait --timeout 10s --for condition=PodScheduled || return
  dns_pods get -o 'jsonpath={range .items[*]}{.spec.nodeName} {.metadata.name}{"\n"}{end}' >"$work/pods" || return
  hosts=$(cut -d ' ' -f 1 "$work/pods")
  if [[ $hosts != *$'\n'* || $(sort -u <<<"$hosts") == *$'\n'* ]]; then return 0; fi
  read -r _ pod <"$work/pods"
  admin -n kube-system delete pod --wait=false "$pod"
}

begin
part_the_pods || true
