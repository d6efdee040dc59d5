# shellcheck shell=bash
# This library reads the host's DNS servers, as pods would get them.

# systemd-resolved's stub listens on loopback, so kubeadm names the file with the real servers.
resolver_file() {
  if systemctl is-active --quiet systemd-resolved; then
    echo /run/systemd/resolve/resolv.conf
  else
    echo /etc/resolv.conf
  fi
}

nameservers() { sed -nE 's/^\s*nameserver\s+(\S+).*/\1/p' "$(resolver_file)" 2>/dev/null || true; }

# usable_nameservers ADDRESS...: asking loopback or one of these addresses would lead CoreDNS back to itself.
usable_nameservers() {
  nameservers | grep -vE '^(127\.|0\.0\.0\.0$|::1?$|fe80:)' | grep -vxFf <(printf '%s\n' "$@") || true
}
