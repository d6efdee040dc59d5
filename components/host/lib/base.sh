# shellcheck shell=bash disable=SC2034
# Every script starts from this library: strict mode, a known environment, and Slipway's directories.
set -Eeuo pipefail
shopt -s nullglob inherit_errexit
umask 022
# Slipway's home is under /opt, because /usr is read-only on some systems.
readonly home=/opt/slipway state=/var/lib/slipway config=/etc/slipway logs=/var/log/slipway
export PATH=$home/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
# kubeadm would copy a login's proxy into the static pods.
unset KUBECONFIG {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY

has() { command -v "$1" >/dev/null; }

# owner_of_host prints the first line of the owner file, or nothing if there is no such file.
owner_of_host() { head -n 1 "$state/owner" 2>/dev/null || true; }

architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
  esac
}

# value_in FILE KEY: prints the key's value from a file of KEY=value lines, if the file exists.
value_in() { if [[ -e $1 ]]; then sed -n "s/^$2=//p" "$1"; fi; }

# A directory that exists keeps its mode.
make_private_directory() (
  umask 077
  mkdir -p "$1"
)

# bracketed ADDRESS: prints the address as it is written before a port.
bracketed() { if [[ $1 == *:* ]]; then echo "[$1]"; else echo "$1"; fi; }

# is_at_most VERSION VERSION
is_at_most() { printf '%s\n' "$1" "$2" | sort -VC; }
