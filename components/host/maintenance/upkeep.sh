# shellcheck shell=bash
# This step sets the timers of a control plane or a member of etcd. It renews the certificates if those have not, and
# reports when they expire.
: "${scripts:?}" "${backup_schedule?}" "${backup_folder:?}" "${backup_keep:?}" "${backup_copy_command?}"
: "${auto_renew:?}" "${signs_kubelets:?}" "${renewal_days:?}" "${kubeadm_seconds:?}" "${backup_recipient?}"
declare -a copy_programs
source "$scripts/lib/step.sh"
source "$scripts/lib/certificates.sh"

# set_timer JOB CALENDAR: an empty calendar switches the timer off.
set_timer() {
  local unit=slipway-$1
  put "/etc/systemd/system/$unit.service" <"$scripts/timers/$unit.service"
  put_output "/etc/systemd/system/$unit.timer" 644 sed "\$a OnCalendar=${2:-daily}" "$scripts/timers/$unit.timer"
  if [[ $2 ]]; then on+=("$unit.timer"); else off+=("$unit.timer"); fi
}

check_copy_command() {
  local program
  if [[ $backup_schedule ]] && ! bash -n -c "$backup_copy_command" 2>/dev/null; then
    fail "backup.copyCommand is not valid bash. Check its quotes and brackets."
  fi
  for program in "${copy_programs[@]}"; do
    # A new shell has none of Slipway's functions, like the one that the timer starts.
    # shellcheck disable=SC2016
    if ! env --chdir / bash -c 'type -- "$0"' "$program" &>/dev/null; then
      fail "backup.copyCommand runs $program, which $node does not have. Install it, or give its full path."
    fi
  done
}

# These give root `kubectl` and `etcdctl`, unless the host has its own.
link_tools_for_people() {
  printf '%s\n' '#!/bin/sh' "exec bash $home/current/etcdctl.sh \"\$@\"" | put "$home/bin/etcdctl" 755
  if [[ -w /usr/local/bin && -z $(existing /usr/local/bin/etcdctl) ]]; then
    ln -s "$home/bin/etcdctl" /usr/local/bin/
  fi
  if runs_api_server && [[ -w /root && -z $(existing /root/.kube/config) ]]; then
    touch "$state/linked-kubeconfig"
    make_private_directory /root/.kube
    ln -s /etc/kubernetes/admin.conf /root/.kube/config
  fi
}

begin
lock
check_copy_command
if [[ $backup_recipient ]] && ! has openssl; then
  fail "backup.encryptTo needs openssl, which $node does not have. Add it to hosts.packages."
fi
link_tools_for_people
ln -sfn "$scripts" "$home/current"
put_output "$config/upkeep.env" 600 \
  declare -p node backup_folder backup_keep backup_copy_command backup_recipient renewal_days kubeadm_seconds
on=() off=()
set_timer backup "$backup_schedule"
if [[ $auto_renew == true ]]; then set_timer certificates daily; else set_timer certificates ''; fi
if [[ $signs_kubelets == true ]]; then set_timer kubelets '*:0/5'; else set_timer kubelets ''; fi
# Each of these reloads systemd before it starts or stops a timer.
if ((${#on[@]} > 0)); then systemctl enable --quiet --now "${on[@]}"; fi
if ((${#off[@]} > 0)); then systemctl disable --quiet --now "${off[@]}"; fi
# One day is added, so that no difference between clocks leaves a run with nothing to renew and the same to do again.
renew_within $((renewal_days + 1))
# The new settings may be the remedy, so a backup that failed is tried again now. It starts when this step has ended.
if [[ $backup_schedule ]] && systemctl is-failed --quiet slipway-backup.service; then
  systemctl start --no-block slipway-backup.service
fi
expires=$(first_expiry certificates)
report "expires=$expires"
