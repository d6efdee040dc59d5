# shellcheck shell=bash disable=SC2154
# Kernel settings, now and after a reboot. Swap is the business of kubelet.service.

configure_kernel() {
  local setting settings=(net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables)
  printf '%s\n' overlay br_netfilter | put /etc/modules-load.d/slipway.conf
  # A feature may be built in, and then modprobe's answer means nothing.
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  printf '%s = 1\n' "${settings[@]}" | put /etc/sysctl.d/99-slipway.conf
  for setting in "${settings[@]}"; do
    echo 1 >"/proc/sys/${setting//.//}"
  done
}
