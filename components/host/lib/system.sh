# shellcheck shell=bash disable=SC2154
# What some systems run, and that would be in the cluster's way: firewalld, NetworkManager and SELinux.

# put_if_new PATH TEXT: fails if the file has that text already.
put_if_new() { [[ ! -e $1 || $(<"$1") != "${2%$'\n'}" ]] && put_output "$1" 644 printf '%s' "$2"; }

# In files of Slipway's own, so that no zone of the operator's changes. A member that joined without them stays so.
configure_firewalld() {
  local name
  systemctl is-active --quiet firewalld || return 0
  [[ ! -e $state/member || -e /etc/firewalld/zones/slipway.xml ]] || return 0
  for name in "${!firewalld_files[@]}"; do
    ! put_if_new "/etc/firewalld/$name" "${firewalld_files[$name]}" || touch "$state/firewalld-is-behind"
  done
  [[ -e $state/firewalld-is-behind ]] || return 0
  { firewall-cmd --check-config && firewall-cmd --reload; } ||
    fail "firewalld refuses Slipway's policies, which need 0.9 or later. Open the ports yourself, and set hosts.firewalld to false."
  rm "$state/firewalld-is-behind"
}

# It would take the pod network's links for its own, and flush their routes.
configure_network_manager() {
  [[ -d /etc/NetworkManager ]] || return 0
  if put_if_new /etc/NetworkManager/conf.d/slipway.conf "$(<"$scripts/units/network-manager.conf")"$'\n'; then
    ! systemctl is-active --quiet NetworkManager || systemctl reload NetworkManager
  fi
}

# systemd may only start files that have the label of a program. The mode stays as it is.
label_for_selinux() {
  ! has selinuxenabled || ! selinuxenabled || restorecon -Ri "$home" /opt/cni "$config" /etc/systemd/system
}
