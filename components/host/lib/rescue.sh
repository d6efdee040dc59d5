# shellcheck shell=bash
# This library starts a service again if the step that stopped it is killed.

# arm_rescue COMMAND: runs that line of sh as soon as this shell has ended, unless disarm_rescue comes first.
# A timer would not do: it can fire into a slow step or into the next run, and each daemon-reload may postpone it.
arm_rescue() {
  local pid=$BASHPID
  rescue_unit=slipway-rescue-$pid.service
  systemd-run --quiet --collect --unit "$rescue_unit" sh -c "while [ -d /proc/$pid ]; do sleep 0.2; done; $1"
}

disarm_rescue() { systemctl stop "$rescue_unit" || true; }
