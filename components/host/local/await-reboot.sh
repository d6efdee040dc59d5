# shellcheck shell=bash
# This script follows scan.sh. It waits for a host's SSH server to go and to come back; `uncordon` proves the reboot.
: "${node:?}" "${goes_down:?}" "${reboot_seconds:?}"

while [[ $goes_down == true ]] && ((SECONDS < 120)) && offered_keys >/dev/null; do sleep 0.5; done
until offered_keys >/dev/null; do
  if ((SECONDS >= reboot_seconds)); then
    echo "$node: it is not back $reboot_seconds s after its reboot." \
      "Look at its console, or increase timeouts.reboot." >&2
    exit 1
  fi
  sleep 1
done
