# shellcheck shell=bash
# Before any object changes: refuses CRDs that would lose what is stored, and takes over objects applied client-side.
: "${scripts:?}" "${kubeadm_seconds:?}"
declare -a crds newcomers
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"

begin
wait_for_api "$kubeadm_seconds"
for crd in "${crds[@]}"; do
  read -ra fields <<<"$crd"
  check_crd "${fields[@]}"
done
# With the Gateway API come the CRDs that only an older bundle had.
if [[ ${crds[*]} == *httproutes.gateway.networking.k8s.io* ]]; then
  mapfile -tO "${#newcomers[@]}" newcomers < <(sed -nE 's,^([^|]+\.gateway\.networking\.(x-)?k8s\.io)\|.*,CustomResourceDefinition.apiextensions.k8s.io//\1,p' "$work/crds")
fi
take_over "${newcomers[@]}"
