# shellcheck shell=bash
# Runs where Pulumi runs, under any bash since 3.2. Waits for a host's SSH server, and reports the key to pin.
: "${node:?}" "${address:?}" "${port:?}" "${target:?}" "${checking:?}" "${known_hosts:?}" "${connect_seconds:?}"
fail() { echo "$node: $*" >&2 && exit 1; }
command -v ssh-keyscan >/dev/null || fail "ssh-keyscan is missing where Pulumi runs. Install the OpenSSH client."

# No RSA: the command provider would ask for SHA-1 signatures, which current servers refuse.
until offered=$(ssh-keyscan -T 5 -p "$port" -t ed25519,ecdsa "$address" 2>/dev/null | grep -v '^#' | cut -d ' ' -f 2,3 | sort -r | grep .); do
  ((SECONDS < connect_seconds)) && sleep 1 && continue
  cause=$(ssh -nF /dev/null -oBatchMode=yes -oConnectTimeout=5 -oHostKeyAlgorithms=ssh-ed25519 \
    -oUserKnownHostsFile=/dev/null -oGlobalKnownHostsFile=/dev/null -p "$port" "$address" true 2>&1 | tr -d '\r')
  fail "cannot reach SSH at $address port $port ($cause). Check the host and its address, or raise timeouts.connect."
done

name=$address
[[ $port == 22 ]] || name="[$address]:$port"
entries=$(for file in "${known_hosts/#\~/$HOME}" /etc/ssh/ssh_known_hosts; do ssh-keygen -F "$name" -f "$file" 2>/dev/null; done)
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
echo "target=$target"
echo "key=${offered%%$'\n'*}"
