# shellcheck shell=bash
# Reports the administrator's kubeconfig.
: "${scripts:?}" "${ca:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

begin
require_ca "$ca"
report "$(</etc/kubernetes/admin.conf)"
