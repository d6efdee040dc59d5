# shellcheck shell=bash
# The timers of a control plane run `timer.sh backup|certificates|kubelets`, and an upgrade runs `timer.sh copy FILE`.
# The step `upkeep` has saved their settings.
scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")") step=$1 backup=${2:-}
owner=$(head -n 1 /var/lib/slipway/owner)
# shellcheck source=/dev/null
source /etc/slipway/upkeep.env
: "${renewal_days:?}" "${backup_copy_command?}" "${backup_recipient=}"
source "$scripts/lib/step.sh"
source "$scripts/lib/backup.sh"
source "$scripts/lib/certificates.sh"
source "$scripts/lib/kubelet-certificates.sh"

run_backup() {
  keep_backup scheduled
  run_copy
}

run_copy() {
  local leaving=$backup status=0 scratch=$backup_folder/.slipway-$node-$step
  # A slow copy must not hold up a `pulumi up`.
  exec 5>&-
  if [[ -z $backup_copy_command ]]; then return 0; fi
  rm -rf "$scratch"
  if [[ $backup_recipient ]]; then
    leaving=$scratch/${backup##*/}.enc
    make_private_directory "$scratch"
    for_leaving_the_host <"$backup" >"$leaving" || status=1
  fi
  if ((status == 0)); then timeout 3000 bash -eo pipefail -c "$backup_copy_command" copy "$leaving" || status=1; fi
  rm -rf "$scratch"
  if ((status != 0)); then
    fail "backup.copyCommand failed, and $logs/$step.log has its output. The backup is on this host, as $backup."
  fi
}

# Each control plane comes three days after the one before it in the cluster's list.
run_certificates() {
  local place
  place=$(admin -n kube-system get configmap slipway-control-planes -o 'jsonpath={.data.ips}' | tr ' ' '\n' |
    grep -nxF "$(value_in "$state/member" ip)" | cut -d : -f 1) || place=1
  renew_within $((renewal_days + 30 - 3 * (place - 1)))
}

# This timer runs too often for a log, and changes nothing on this host.
if [[ $step == kubelets ]]; then
  approve_requests
  exit
fi
begin
lock
"run_$step"
