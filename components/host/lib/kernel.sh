# shellcheck shell=bash disable=SC2154
# This library applies kernel settings, now and after a reboot. kubelet.service switches swap off.

load_modules() {
  local name
  printf '%s\n' overlay br_netfilter "${modules[@]}" | put /etc/modules-load.d/slipway.conf
  # A feature may be built in, and then modprobe's answer means nothing.
  if ! grep -qw overlay /proc/filesystems; then modprobe overlay; fi
  if [[ ! -d /proc/sys/net/bridge ]]; then modprobe br_netfilter; fi
  for name in "${modules[@]}"; do modprobe "$name" || true; done
}

# With forwarding on, a link ignores its routers, and the host would lose its IPv6 default route.
keep_router_advertisements() {
  local route name
  if [[ ${sysctls[*]} != *net.ipv6.conf.all.forwarding* ]]; then return 0; fi
  while read -r route; do
    name=${route##* }
    if [[ $route =~ ^0{32}\ 00 && $name != lo && $(<"/proc/sys/net/ipv6/conf/$name/accept_ra") != 0 ]]; then
      echo "net/ipv6/conf/$name/accept_ra = 2"
    fi
  done </proc/net/ipv6_route
}

# On cgroup v2 each container takes an inotify instance, and Linux allows 128. A host's own higher limit stays.
raise_inotify_limit() {
  if (($(</proc/sys/fs/inotify/max_user_instances) <= 8192)); then echo "fs.inotify.max_user_instances = 8192"; fi
}

# restore_unlisted_sysctls writes down what each of $sysctls is before it is first set, and puts that back for one that
# is no longer listed.
restore_unlisted_sysctls() {
  local key value line file=$config/original-sysctls
  local -A original=() is_listed=()
  if [[ -e $file ]]; then
    while read -r key value; do original[$key]=$value; done <"$file"
  fi
  for line in "${sysctls[@]}"; do
    key=${line%% *}
    if [[ $key != */* ]]; then key=${key//.//}; fi
    is_listed[$key]=true
    if [[ ! ${original[$key]+set} ]] && value=$(cat "/proc/sys/$key"); then original[$key]=$value; fi
  done
  for key in "${!original[@]}"; do
    if [[ ${is_listed[$key]:-} ]]; then
      printf '%s %s\n' "$key" "${original[$key]%%$'\n'*}"
    elif ! printf '%s\n' "${original[$key]}" >"/proc/sys/$key"; then
      say "${key//\//.} keeps its value until a reboot" >&2
    fi
  done | put "$file"
}

configure_kernel() {
  local key value binary file=/etc/sysctl.d/99-slipway.conf
  load_modules
  restore_unlisted_sysctls
  keep_router_advertisements >"$work/sysctls"
  raise_inotify_limit >>"$work/sysctls"
  if [[ ${sysctls[*]} ]]; then printf '%s\n' "${sysctls[@]}" >>"$work/sysctls"; fi
  while read -r key _ value; do
    if [[ $key != */* ]]; then key=${key//.//}; fi
    printf '%s\n' "$value" >"/proc/sys/$key" || fail "the kernel refuses ${key//\//.} = $value. Fix hosts.sysctls."
  done <"$work/sysctls"
  put "$file" <"$work/sysctls"
  # At boot /etc/sysctl.conf is read later, and hardened hosts switch forwarding off there.
  binary=$(existing {/usr,}/lib/systemd/systemd-sysctl | sed -n 1p)
  printf '%s\n' '[Service]' "ExecStartPre=-$binary $file" | put /etc/systemd/system/kubelet.service.d/slipway.conf
}
