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
take_over "${newcomers[@]}"
