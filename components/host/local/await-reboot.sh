# shellcheck shell=bash
# This script follows scan.sh. It waits for a host's SSH server to go and to come back; `uncordon` proves the reboot.
: "${node:?}" "${goes_down:?}" "${reboot_seconds:?}"

answers() { scan_host_key ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521 >/dev/null; }

# From OpenSSH 9.8, sshd blocks an address that connects without a login more often than once a second.
while [[ $goes_down == true ]] && ((SECONDS < 120)) && answers; do sleep 1; done
until answers; do
  if ((SECONDS >= reboot_seconds)); then
    echo "$node: it is not back $reboot_seconds s after its reboot." \
      "Look at its console, or increase timeouts.reboot." >&2
    exit 1
  fi
  sleep 1
done
