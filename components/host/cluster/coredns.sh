# shellcheck shell=bash
# This step gives CoreDNS its replicas, resources and zones. An annotation says which of them Slipway has set, so that
# only those go back to kubeadm's. It is on the Namespace, since kubeadm writes CoreDNS's objects anew in an upgrade.
: "${scripts:?}" "${replicas?}" "${resources_patch?}" "${kubeadms_patch:?}" "${kubeadm_seconds:?}"
declare -A zones
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

in_system() { admin -n kube-system "$@"; }
note() { eventually 30 admin annotate namespace kube-system --overwrite "slipway/coredns=$*"; }
was_set() { [[ " $earlier " == *" $1 "* ]]; }

# without_our_zones prints the Corefile on stdin, less the blocks that Slipway has added.
without_our_zones() {
  local line is_ours=false
  while IFS= read -r line; do
    if [[ $line == *":53 {" ]] && was_set "zone:${line%:53 \{}"; then is_ours=true; fi
    if [[ $is_ours == false ]]; then printf '%s\n' "$line"; fi
    if [[ $line == "}" ]]; then is_ours=false; fi
  done
}

converge_zones() {
  local zone live wanted
  live=$(in_system get configmap coredns -o 'jsonpath={.data.Corefile}')
  wanted=$(without_our_zones <<<"$live")
  for zone in $(printf '%s\n' "${!zones[@]}" | sort); do
    wanted+=$'\n'$(printf '%s\n' "$zone:53 {" '    errors' '    cache 30' "    forward . ${zones[$zone]}" '}')
  done
  if [[ $wanted == "$live" ]]; then return 0; fi
  printf '%s\n' data: '  Corefile: |2' "    ${wanted//$'\n'/$'\n'    }" >"$work/corefile.yaml"
  eventually 30 in_system patch configmap coredns --type merge --patch-file "$work/corefile.yaml"
  # CoreDNS would take up to two minutes to notice.
  eventually 30 in_system rollout restart deployment/coredns
}

begin
lock
wait_for_api "$kubeadm_seconds"
say "configuring CoreDNS"
earlier=$(admin get namespace kube-system -o 'jsonpath={.metadata.annotations.slipway/coredns}')
ours=(${replicas:+replicas} ${resources_patch:+resources})
for zone in "${!zones[@]}"; do
  if ! was_set "zone:$zone" && in_system get configmap coredns -o 'jsonpath={.data.Corefile}' >"$work/live" &&
    grep -qE "^${zone//./\\.}\.?(:53)? *\{" "$work/live"; then
    fail "the Corefile already has a block for $zone, which Slipway did not write." \
      "Remove it there, or from coredns.zones."
  fi
  ours+=("zone:$zone")
done
note "$earlier" "${ours[@]}"
if [[ $resources_patch ]] || was_set resources; then
  eventually 5 in_system patch deployment coredns --type json -p "${resources_patch:-$kubeadms_patch}" ||
    fail "the API server refuses coredns.resources: $(tail -n 1 "$work/try" | cut -c 1-300)"
fi
if [[ $replicas ]] || was_set replicas; then
  eventually 30 in_system scale deployment coredns --replicas "${replicas:-2}"
fi
converge_zones
note "${ours[@]}"
