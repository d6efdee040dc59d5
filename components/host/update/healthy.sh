# shellcheck shell=bash
# This step waits until $target is healthy after its update, so that the hook beforeUncordon finds it so.
: "${scripts:?}" "${target:?}" "${kubernetes_version:?}" "${old_boot?}" "${api_ip?}" "${kubeadm_seconds:?}"
: "${awaits_network:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/comeback.sh"

begin
await_comeback
