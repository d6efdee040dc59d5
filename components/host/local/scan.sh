# shellcheck shell=bash disable=SC2154
# This script follows ssh.sh. It reads the host keys that the server offers, Ed25519 first.
# RSA is left out: the command provider would ask for SHA-1 signatures, which current servers refuse.

scan_host_key() {
  rm -f offered
  remote true -n -oStrictHostKeyChecking=accept-new -oUserKnownHostsFile=offered -oPreferredAuthentications=none \
    -oConnectTimeout=5 -oLogLevel=info "-oHostKeyAlgorithms=$1" 2>&1 | tr -d '\r' >said
  cat offered 2>/dev/null
}

offered_keys() {
  if [[ ${bastion[0]} ]]; then
    scan_host_key ssh-ed25519
    scan_host_key ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521
  else
    ssh-keyscan -T 5 -p "${login[1]}" -t ed25519,ecdsa "${login[0]}" 2>/dev/null
  fi | grep -v '^#' | cut -d ' ' -f 2,3 | sort -r | grep .
}
