# shellcheck shell=bash
# Runs where Pulumi runs. `remote COMMAND` logs in as the command provider does, and trusts only the pinned key.
: "${address:?}" "${port:?}" "${user:?}" "${host_key:?}" "${private_key?}" "${password?}"
umask 077
secrets=$(mktemp -d) || exit
trap 'rm -rf "$secrets"' EXIT
echo "node $host_key" >"$secrets/known_hosts"
options=(-F /dev/null -p "$port" -l "$user" -oConnectTimeout=10 -oServerAliveInterval=15 -oLogLevel=error
  -oHostKeyAlias=node -oStrictHostKeyChecking=yes "-oUserKnownHostsFile=\"$secrets/known_hosts\"" -oGlobalKnownHostsFile=/dev/null)
if [[ $private_key ]]; then
  printf '%s\n' "$private_key" | tr -d '\r' >"$secrets/key"
  options+=(-i "$secrets/key")
fi
if [[ $password ]]; then
  printf '%s\n' "$password" >"$secrets/password"
  # shellcheck disable=SC2016
  printf '#!/bin/sh\ncat "${0%%/*}/password"\n' >"$secrets/ask"
  chmod 700 "$secrets/ask"
  export SSH_ASKPASS=$secrets/ask SSH_ASKPASS_REQUIRE=force
  options+=(-oNumberOfPasswordPrompts=1)
else
  options+=(-oBatchMode=yes)
fi

remote() { ssh "${options[@]}" -- "$address" "$1"; }
