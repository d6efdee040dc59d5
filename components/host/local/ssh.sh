# shellcheck shell=bash
# This script runs where Pulumi runs, under any bash since 3.2. `remote` logs in as the command provider does, and
# trusts only the pinned keys. A login is: ADDRESS PORT USER HOST_KEY PRIVATE_KEY_OR_ITS_FILE PASSPHRASE PASSWORD.
declare -a login bastion
umask 077
secrets=$(mktemp -d) || exit
trap 'rm -rf "$secrets"' EXIT
cd "$secrets" || exit

add_hop() {
  local key=none methods=publickey
  if [[ $6 ]]; then key=$1.key; fi
  if [[ $8 ]]; then methods+=,password,keyboard-interactive; fi
  echo "$1 $5" >"$1.known"
  if [[ $6 == *'PRIVATE KEY-----'* || -z $6 ]]; then
    printf '%s\n' "$6"
  else
    printf '%s\n' "$(cat "${6/#\~/$HOME}")"
  fi | tr -d '\r' >"$1.key"
  printf '%s\n' "$7" >"$1.passphrase"
  printf '%s\n' "$8" >"$1.password"
  printf '%s\n' "Host $1" "HostName $2" "Port $3" "HostKeyAlias $1" "UserKnownHostsFile $1.known" "IdentityFile $key" \
    "PreferredAuthentications $methods" "GlobalKnownHostsFile /dev/null" "StrictHostKeyChecking yes" "LogLevel error" \
    "NumberOfPasswordPrompts 1" "ConnectTimeout 10" "ServerAliveInterval 15" >>config
}

# shellcheck disable=SC2016
printf '%s\n' '#!/bin/sh' 'case $1 in *passphrase*) cat "$HOP.passphrase" ;; *) cat "$HOP.password" ;; esac' >ask
chmod 700 ask
export SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force SHELL=/bin/sh HOP=node BASTION_USER=${bastion[2]}
add_hop node "${login[@]}"
if [[ ${bastion[0]} ]]; then
  # A busy bastion refuses some connections. Nothing has been read from stdin by then, so they can be tried again.
  cat >jump <<'END'
for pause in 0.1 0.2 0.3 0.4 0.5 0.6 0.8 1 0; do
  said=$(HOP=bastion ssh -F config -l "$BASTION_USER" -W "$1" bastion 2>&1 >&3)
  case $said in
    *kex_exchange_identification* | "Connection closed by"* | "Connection reset by"*) sleep $pause ;;
    *) break ;;
  esac
done 3>&1
if [ -n "$said" ]; then printf '%s\n' "$said" >&2; fi
END
  echo 'ProxyCommand sh jump "[%h]:%p"' >>config
  add_hop bastion "${bastion[@]}"
fi

# remote COMMAND [OPTION]...
remote() { ssh "${@:2}" -F config -l "${login[2]}" node "$1"; }
