# shellcheck shell=bash
# Has the host reboot just after this step has ended: once for each $count, however often it is run.
: "${scripts:?}" "${count:?}" "${mark:?}" "${role:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/files.sh"
source "$scripts/lib/nodes.sh"
if [[ $role == control-plane ]]; then source "$scripts/lib/control-plane.sh"; fi

begin
lock
boot=$(</proc/sys/kernel/random/boot_id)
[[ $(value_in "$state/reboot" count) == "$count" ]] || printf '%s\n' "count=$count" "boot=$boot" | put "$state/reboot"
old_boot=$(value_in "$state/reboot" boot) goes_down=false
if [[ $boot == "$old_boot" ]]; then
  require_drained "$mark"
  if [[ $role == control-plane ]]; then require_spare_member; fi
  say "rebooting"
  systemd-run --quiet --on-active 4 --timer-property AccuracySec=100ms systemctl reboot
  goes_down=true
fi
report "old_boot=$old_boot" "goes_down=$goes_down"
