# shellcheck shell=bash
# Sets the timers of a control plane, renews its certificates if they have not, and reports when they expire.
: "${scripts:?}" "${backup_schedule?}" "${backup_folder:?}" "${backup_keep:?}" "${backup_copy_command?}"
: "${encryption_file?}" "${auto_renew:?}" "${signs_kubelets:?}" "${renewal_days:?}" "${kubeadm_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/certificates.sh"

# set_timer JOB CALENDAR: off, with no calendar.
set_timer() {
  local unit=slipway-$1
  put "/etc/systemd/system/$unit.service" <"$scripts/timers/$unit.service"
  { cat "$scripts/timers/$unit.timer" && echo "OnCalendar=${2:-daily}"; } | put "/etc/systemd/system/$unit.timer"
  if [[ $2 ]]; then on+=("$unit.timer"); else off+=("$unit.timer"); fi
}

begin
lock
declare -p node backup_{folder,keep,copy_command} encryption_file renewal_days kubeadm_seconds | put "$config/upkeep.env" 600
ln -sfn "$scripts" "$home/current"
on=() off=()
set_timer backup "$backup_schedule"
set_timer certificates "$([[ $auto_renew == false ]] || echo daily)"
set_timer kubelets "$([[ $signs_kubelets == false ]] || echo '*:0/5')"
# Each of these reloads systemd before it starts or stops a timer.
((${#on[@]} == 0)) || systemctl enable --quiet --now "${on[@]}"
((${#off[@]} == 0)) || systemctl disable --quiet --now "${off[@]}"
# A day more, so that no difference between clocks leaves a run with nothing to renew and the same to do next time.
renew_within $((renewal_days + 1))
report "expires=$(first_expiry certificates)"
