# shellcheck shell=bash disable=SC2154
# This library configures what would be in the cluster's way on some systems: firewalld, fapolicyd, network managers and
# SELinux.

# put_if_new PATH CONTENT: fails if the file has that content already.
put_if_new() {
  if [[ -e $1 && $(<"$1") == "${2%$'\n'}" ]]; then return 1; fi
  put_output "$1" 644 printf '%s' "$2"
}

# openings_in POLICY: prints lines such as port=10250/tcp and protocol=4.
openings_in() {
  grep -oE '<(port|protocol) [^>]*>' <<<"$1" |
    sed -E 's,<port port="(.*)" protocol="(.*)"/>,port=\1/\2,; s,<protocol value="(.*)"/>,protocol=\1,' | sort
}

# A reload drops every rule that is not permanent, so the ports of a joined node change without one. The file is written
# last, so that a killed run does this again.
change_open_ports() {
  local file=/etc/firewalld/policies/slipway-host.xml wanted=${firewalld_files[policies/slipway-host.xml]:-}
  local old new opening options=()
  if [[ -z $wanted || ! -e $file || -e $state/firewalld-is-behind ]]; then return 0; fi
  old=$(openings_in "$(<$file)" || true) new=$(openings_in "$wanted")
  for opening in $(comm -13 <(echo "$old") <(echo "$new")); do options+=("--add-$opening"); done
  for opening in $(comm -23 <(echo "$old") <(echo "$new")); do options+=("--remove-$opening"); done
  if ((${#options[@]} == 0)); then return 0; fi
  for opening in "${options[@]}"; do
    firewall-cmd --policy slipway-host "$opening" ||
      fail "firewalld refuses $opening for the policy slipway-host. Run firewall-cmd --reload there, and run again."
  done
  put_output $file 644 printf '%s' "$wanted"
}

# Slipway writes its own files, so that no zone of the operator's changes. A node that joined without them gets none.
configure_firewalld() {
  local name
  if ! systemctl is-active --quiet firewalld; then return 0; fi
  if [[ -e $state/member && ! -e /etc/firewalld/zones/slipway.xml ]] || is_being_taken_over; then return 0; fi
  if [[ -e $state/member ]]; then change_open_ports; fi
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

# fapolicyd runs only what a package has installed. A node that joined without these rules has the operator's own.
configure_fapolicyd() {
  if [[ -e $state/member ]] || ! systemctl is-active --quiet fapolicyd; then return 0; fi
  # With the single file of an older fapolicyd, a file in rules.d would keep the service from starting.
  if [[ -e /etc/fapolicyd/fapolicyd.rules ]]; then
    fail "fapolicyd would block Kubernetes, and takes no more rules while /etc/fapolicyd/fapolicyd.rules exists." \
      "Move that file into /etc/fapolicyd/rules.d."
  fi
  printf 'allow perm=any all : dir=%s/\n' "$home" /opt/cni /run/containerd /var/lib/{containerd,kubelet} |
    put /etc/fapolicyd/rules.d/80-slipway.rules
  # The service compiles its rules when it starts. Not every version loads them on a signal.
  systemctl restart fapolicyd || fail "fapolicyd did not start with Slipway's rules. See journalctl -u fapolicyd."
  eventually 120 "$(staged kubeadm)/bin/kubeadm" version ||
    fail "fapolicyd blocks $home. Remove the rule that denies it before /etc/fapolicyd/rules.d/80-slipway.rules."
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
