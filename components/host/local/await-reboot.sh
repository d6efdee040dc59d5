# shellcheck shell=bash
# Runs where Pulumi runs. Waits for a host's SSH server to go and to come back; `uncordon` proves the reboot.
: "${node:?}" "${address:?}" "${port:?}" "${goes_down:?}" "${reboot_seconds:?}"
answers() { ssh-keyscan -T 2 -p "$port" -t ed25519,ecdsa "$address" 2>/dev/null | grep -qv '^#'; }

while [[ $goes_down == true ]] && ((SECONDS < 120)) && answers; do sleep 0.5; done
until answers; do
  if ((SECONDS >= reboot_seconds)); then
    echo "$node: it is not back $reboot_seconds s after its reboot. Look at its console, or raise timeouts.reboot." >&2
    exit 1
  fi
  sleep 1
done
