# shellcheck shell=bash
# Sets the timers of a control plane, renews its certificates if they have not, and reports when they expire.
: "${scripts:?}" "${backup_schedule?}" "${backup_folder:?}" "${backup_keep:?}" "${backup_copy_command?}"
: "${auto_renew:?}" "${signs_kubelets:?}" "${renewal_days:?}" "${kubeadm_seconds:?}"
declare -a copy_programs
source "$scripts/lib/step.sh"
source "$scripts/lib/certificates.sh"

# set_timer JOB CALENDAR: off, with no calendar.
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
    # In a new shell, which has none of Slipway's functions, as the timer runs it.
    if ! (cd / && bash -c 'type -- "$0"' "$program" &>/dev/null); then
      fail "backup.copyCommand runs $program, which $node does not have. Install it, or give its full path."
    fi
  done
}

begin
lock
check_copy_command
ln -sfn "$scripts" "$home/current"
put_output "$config/upkeep.env" 600 declare -p node backup_{folder,keep,copy_command} renewal_days kubeadm_seconds
on=() off=()
set_timer backup "$backup_schedule"
set_timer certificates "$([[ $auto_renew == false ]] || echo daily)"
set_timer kubelets "$([[ $signs_kubelets == false ]] || echo '*:0/5')"
# Each of these reloads systemd before it starts or stops a timer.
((${#on[@]} == 0)) || systemctl enable --quiet --now "${on[@]}"
((${#off[@]} == 0)) || systemctl disable --quiet --now "${off[@]}"
# A day more, so that no difference between clocks leaves a run with nothing to renew and the same to do next time.
renew_within $((renewal_days + 1))
# The new settings may be the remedy, so a backup that failed is tried again now. It starts when this step has ended.
if [[ $backup_schedule ]] && systemctl is-failed --quiet slipway-backup.service; then
  systemctl start --no-block slipway-backup.service
fi
report "expires=$(first_expiry certificates)"
