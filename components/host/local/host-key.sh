# shellcheck shell=bash disable=SC2154
# This script follows scan.sh. It waits for a host's SSH server, reports the key to pin, and tries the login once: the
# command provider would repeat a wrong password until the account is locked.
: "${node:?}" "${target:?}" "${checking:?}" "${known_hosts:?}" "${connect_seconds:?}" "${command?}" "${input?}"
: "${on_login:?}" "${nonce:?}"
fail() {
  echo "$node: $*" >&2
  exit 1
}

# pause_if_there_is_time SECONDS
pause_if_there_is_time() {
  if ((SECONDS >= connect_seconds)); then return 1; fi
  sleep "$1"
}

address=${login[0]} port=${login[1]} user=${login[2]} key=${login[3]} name=${login[0]}
if [[ $port != 22 ]]; then name="[$address]:$port"; fi

check_this_machine() {
  command -v ssh-keyscan >/dev/null || fail "ssh-keyscan is missing where Pulumi runs. Install the OpenSSH client."
  if [[ $SSH_AUTH_SOCK ]]; then
    ssh-add -l &>/dev/null
    if (($? == 2)); then
      fail "no SSH agent answers at SSH_AUTH_SOCK, which fails every login. Unset it, or start the agent."
    fi
  fi
  if [[ ${login[5]} ]] && ! ssh-keygen -y -f node.key &>/dev/null </dev/null; then
    fail "the private key's passphrase is wrong."
  fi
}

choose_key() {
  local entries known file
  entries=$(
    cd "$OLDPWD" || exit
    for file in "${known_hosts/#\~/$HOME}" /etc/ssh/ssh_known_hosts; do
      ssh-keygen -F "$name" -f "$file" 2>/dev/null
    done
  )
  known=$(grep -v '^[#@]' <<<"$entries" | tr -s ' \t' ' ' | cut -d ' ' -f 2,3)
  if grep '^@revoked' <<<"$entries" | grep -qF "$offered"; then
    fail "known_hosts lists the host key of $name as revoked."
  elif [[ $known ]] && ! grep -qv '^ssh-rsa' <<<"$known"; then
    fail "known_hosts has only an RSA key for $name, which cannot be pinned. Add its Ed25519 or ECDSA key."
  elif [[ $known ]]; then
    offered=$(grep -xF "$known" <<<"$offered") ||
      fail "the host key of $name is not the one in known_hosts. If the host was rebuilt, run: ssh-keygen -R '$name'"
  elif [[ $checking == strict ]]; then
    fail "$name is not in $known_hosts, and ssh.hostKeyChecking is strict. Add its Ed25519 or ECDSA key."
  fi
  key=${offered%%$'\n'*}
}

# A bastion need not run commands, so it is only asked for a subsystem.
log_in() { if [[ $command ]]; then printf %s "$input$on_login" | remote "$command"; else remote slipway -ns; fi; }

# explain ERROR: succeeds if the login is worth another try. An error that is not named here is left to the provider.
# From OpenSSH 9.8, sshd blocks an address whose logins fail more often than once in 5 s (PerSourcePenalties).
explain() {
  case $1 in
    *"Load key"*) return 1 ;;
    *"System is booting"*) pause_if_there_is_time 5 || fail "it is still booting. Increase timeouts.connect." ;;
    *"banner exchange"* | *kex_exchange_identification* | *"ssh: connect to host"* | "Connection "*" by "*)
      pause_if_there_is_time 5 || fail "its SSH server turns connections away. It may be overloaded, or block" \
        "this address after failed logins. Wait a minute, or increase timeouts.connect." ;;
    *"Permission denied ("* | *"Too many authentication"*)
      if [[ ${login[6]} ]]; then fail "the SSH password of $user is wrong, or the host takes none. Fix the secret."; fi
      # A new machine may get its keys some time after sshd starts.
      pause_if_there_is_time 5 || fail "no key lets $user log in. Check the user, and the key or the agent." \
        "A key in ~/.ssh is tried only after ssh-add, or as ssh.privateKeyFile." ;;
    *"must have a tty"*) fail "sudo wants a terminal (requiretty). Add to sudoers: Defaults:$user !requiretty" ;;
    *"password is required"* | *"authentication is required"*)
      fail "sudo wants a password of $user. Set it with: pulumi config set --secret sudoPassword" ;;
    # Each of these has the words of sudo, and then those of sudo-rs.
    *"try again"* | *"incorrect password"* | *[Ii]"ncorrect authentication attempt"*)
      fail "sudo refuses the password of $user. Fix the secret sudoPassword." ;;
    *"not in the sudoers"* | *"not allowed to"* | *"may not run"* | *"I'm afraid I can't do that"*)
      fail "$user may not run bash with sudo. Allow it, or use another user." ;;
    *) return 1 ;;
  esac
}

check_this_machine
until offered=$(offered_keys); do
  if pause_if_there_is_time 1; then continue; fi
  scan_host_key ssh-ed25519 >/dev/null
  fail "cannot reach SSH at $address port $port ($(head -n 1 said))." \
    "Check the host and its address, or increase timeouts.connect."
done
# Each kind of key takes a connection, and one that a busy server dropped must not look like a changed key.
if [[ $offered != *$'\n'* ]]; then
  offered=$(printf '%s\n' "$offered" "$(offered_keys)" "$(offered_keys)" | grep . | sort -ru)
fi
if [[ -z $key ]]; then choose_key; fi
grep -qxF "$key" <<<"$offered" ||
  fail "host key mismatch: $name does not have the key that is pinned or given as hostKey."
echo "node $key" >node.known
# The login gets its own time, so that a slow boot leaves some for a key that comes late.
SECONDS=0
until said=$(log_in 2>&1); do
  if ! explain "$said"; then
    nonce=
    break
  fi
done
begin_report
printf '%s\n' "target=$target" "key=$key" "logged_in=$nonce"
end_report
