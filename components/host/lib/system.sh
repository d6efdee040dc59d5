# shellcheck shell=bash disable=SC2154
# This library configures what would be in the cluster's way on some systems: firewalld, network managers and SELinux.

# put_if_new PATH CONTENT: fails if the file has that content already.
put_if_new() {
  if [[ -e $1 && $(<"$1") == "${2%$'\n'}" ]]; then return 1; fi
  put_output "$1" 644 printf '%s' "$2"
}

# Slipway writes its own files, so that no zone of the operator's changes. A node that joined without them gets none.
configure_firewalld() {
  local name
  if ! systemctl is-active --quiet firewalld; then return 0; fi
  if [[ -e $state/member && ! -e /etc/firewalld/zones/slipway.xml ]]; then return 0; fi
  for name in "${!firewalld_files[@]}"; do
    if put_if_new "/etc/firewalld/$name" "${firewalld_files[$name]}"; then touch "$state/firewalld-is-behind"; fi
  done
  if [[ ! -e $state/firewalld-is-behind ]]; then return 0; fi
  if ! firewall-cmd --check-config || ! firewall-cmd --reload; then
    fail "firewalld refuses Slipway's policies, which need 0.9 or later." \
      "Open the ports yourself, and set hosts.firewalld to false."
  fi
  rm "$state/firewalld-is-behind"
}

# NetworkManager would take the pod network's links for its own, and flush their routes.
configure_network_manager() {
  if [[ ! -d /etc/NetworkManager ]]; then return 0; fi
  if put_if_new /etc/NetworkManager/conf.d/slipway.conf "$(<"$scripts/units/network-manager.conf")"$'\n'; then
    if systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
  fi
}

# When systemd-networkd restarts or configures a link again, it would delete the pod network's routes and rules.
configure_networkd() {
  if ! systemctl cat systemd-networkd.service &>/dev/null; then return 0; fi
  printf '%s\n' '[Network]' ManageForeignRoutes=no ManageForeignRoutingPolicyRules=no |
    put /etc/systemd/networkd.conf.d/slipway.conf
}

# systemd may only start files that are labelled as executables. SELinux's mode stays as it is.
label_for_selinux() {
  if has selinuxenabled && selinuxenabled; then restorecon -Ri "$home" /opt/cni "$config" /etc/systemd/system; fi
}
