# shellcheck shell=bash disable=SC2154
# Kernel settings, now and after a reboot. Swap is the business of kubelet.service.

load_modules() {
  local name
  printf '%s\n' overlay br_netfilter "${modules[@]}" | put /etc/modules-load.d/slipway.conf
  # A feature may be built in, and then modprobe's answer means nothing.
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  for name in "${modules[@]}"; do modprobe "$name" || true; done
}

# With forwarding on, a link ignores its routers, and the host would lose its IPv6 default route.
keep_router_advertisements() {
  local route name
  [[ ${sysctls[*]} == *net.ipv6.conf.all.forwarding* ]] || return 0
  while read -r route; do
    name=${route##* }
    [[ $route =~ ^0{32}\ 00 && $name != lo ]] || continue
    [[ $(<"/proc/sys/net/ipv6/conf/$name/accept_ra") == 0 ]] || echo "net/ipv6/conf/$name/accept_ra = 2"
  done </proc/net/ipv6_route
}

# Writes down what each of $sysctls is before it is first set, and puts that back for one that is no longer listed.
restore_unlisted_sysctls() {
  local key value line file=$config/original-sysctls
  local -A original=() is_listed=()
  if [[ -e $file ]]; then
    while read -r key value; do original[$key]=$value; done <"$file"
  fi
  for line in "${sysctls[@]}"; do
    key=${line%% *}
    [[ $key == */* ]] || key=${key//.//}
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
  local key value program file=/etc/sysctl.d/99-slipway.conf
  load_modules
  restore_unlisted_sysctls
  { keep_router_advertisements && printf '%s\n' "${sysctls[@]}"; } >"$work/sysctls"
  while read -r key _ value; do
    [[ $key == */* ]] || key=${key//.//}
    printf '%s\n' "$value" >"/proc/sys/$key" || fail "the kernel refuses ${key//\//.} = $value. Mend hosts.sysctls."
  done <"$work/sysctls"
  put "$file" <"$work/sysctls"
  # At boot /etc/sysctl.conf is read later, and hardened hosts switch forwarding off there.
  program=$(existing {/usr,}/lib/systemd/systemd-sysctl | sed -n 1p)
  printf '%s\n' '[Service]' "ExecStartPre=-$program $file" | put /etc/systemd/system/kubelet.service.d/slipway.conf
}
