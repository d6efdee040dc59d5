# shellcheck shell=bash disable=SC2034
# What every script starts from: strict mode, a known environment, and Slipway's folders.
set -Eeuo pipefail
shopt -s nullglob inherit_errexit
umask 022
# Under /opt, because /usr is read-only on some systems.
readonly home=/opt/slipway state=/var/lib/slipway config=/etc/slipway logs=/var/log/slipway
export PATH=$home/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
# kubeadm would copy a login's proxy into the static pods.
unset KUBECONFIG {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY

has() { command -v "$1" >/dev/null; }

# The first line of the owner file. Nothing if there is none.
owner_of_host() { head -n 1 "$state/owner" 2>/dev/null || true; }

architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
  esac
}

# The value of KEY in a file of KEY=value lines, if there is such a file.
value_in() { [[ ! -e $1 ]] || sed -n "s/^$2=//p" "$1"; }

# An address as it stands before a port.
bracketed() { if [[ $1 == *:* ]]; then echo "[$1]"; else echo "$1"; fi; }

# is_at_most VERSION VERSION
is_at_most() { printf '%s\n' "$1" "$2" | sort -VC; }
