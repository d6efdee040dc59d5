# shellcheck shell=bash disable=SC2154
# This library is a part of step.sh. It lets a step say that it ends because its host is shutting down.

shutting_down="the host is restarting or shutting down. Run again once it is back."

on_signal() {
  if [[ $(systemctl is-system-running 2>/dev/null) == stopping ]]; then fail "$shutting_down"; fi
  fail "a signal stopped it. Run again."
}

# A shutdown ends the SSH session together with the step, too late to say why. A `delay` lock makes logind wait a moment
# first. The watcher is detached, holds neither the connection nor the lock, and ends within a second of the step.
watch_for_shutdown() {
  local pid=$BASHPID
  (
    exec &>/dev/null 3>&- 4>&- 5>&-
    delay_shutdown_for "$pid" &
  )
}

delay_shutdown_for() {
  # Most steps have ended by then.
  sleep 1
  if [[ ! -d /proc/$1 ]]; then return 0; fi
  export -f tell_of_shutdown
  systemd-inhibit --what shutdown --mode delay --who Slipway --why "$step" \
    bash -c 'tell_of_shutdown "$@"' - "$1" "$node: $step failed: $shutting_down"
}

# tell_of_shutdown PID MESSAGE
tell_of_shutdown() {
  local logind=(org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager)
  while [[ -d /proc/$1 ]]; do
    if [[ $(busctl get-property "${logind[@]}" PreparingForShutdown) == *true ]]; then
      echo "$2" >>"/proc/$1/fd/4"
      exec sleep 1
    fi
    sleep 1
  done
}
