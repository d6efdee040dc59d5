# shellcheck shell=bash
# This step reports facts about a host, and changes nothing. The Pulumi program validates them.
: "${scripts:?}" "${node:?}" "${target:?}" "${nonce:?}" "${images_directory:?}"
declare -a commands features peers cluster_dns
source "$scripts/lib/base.sh"
source "$scripts/lib/records.sh"
source "$scripts/lib/resolver.sh"
source "$scripts/lib/probe.sh"
source "$scripts/lib/report.sh"
source "$scripts/lib/shims.sh"

fact() { echo "$1=${*:2}"; }

missing_commands() {
  local name
  for name in curl sha256sum timeout flock mount umount losetup systemctl "${commands[@]}"; do
    if ! has "$name"; then echo "$name"; fi
  done
}

is_loaded() {
  case $1 in
    systemd) [[ -d /run/systemd/system ]] ;;
    ipv6) [[ -e /proc/net/if_inet6 ]] ;;
    overlay) grep -qw overlay /proc/filesystems ;;
    br_netfilter) [[ -d /proc/sys/net/bridge ]] ;;
    ip_vs) [[ -e /proc/net/ip_vs ]] ;;
  esac
}

has_feature() {
  if is_loaded "$1"; then return 0; fi
  if [[ $1 == ipv6 ]]; then return 1; fi
  modprobe --dry-run "$1" &>/dev/null
}

missing_features() {
  local name
  for name in systemd overlay br_netfilter "${features[@]}"; do
    if ! has_feature "$name"; then echo "$name"; fi
  done
}

# The addresses come from /proc, since a host need not have `ip` or `ss`.
own_addresses() {
  grep -B 1 '/32 host LOCAL' /proc/net/fib_trie | grep -oE '([0-9]+\.){3}[0-9]+' | sort -u || true
  sed -E 's/ .*//; s/..../&:/g; s/:$//' /proc/net/if_inet6 2>/dev/null || true
}

# links prints NAME,MTU,ADDRESS,... for each link that is up, and that has an address or is a real card.
links() {
  local link name address
  local -A addresses=()
  if ! has ip; then return 0; fi
  while read -r _ name _ address _; do addresses[$name]+=,${address%/*}; done < <(ip -o address show scope global)
  for link in /sys/class/net/*; do
    name=${link##*/}
    if [[ ${addresses[$name]:-} || -e $link/device ]] && [[ $(<"$link/operstate") != down ]]; then
      echo "$name,$(<"$link/mtu")${addresses[$name]:-}"
    fi
  done
}

listening_ports() {
  local address status
  cat /proc/net/tcp* | while read -r _ address _ status _; do
    if [[ $status == 0A ]]; then echo $((16#${address##*:})); fi
  done | sort -nu
}

traces_of_a_cluster() {
  local path
  for path in /etc/kubernetes/{kubelet.conf,admin.conf,{pki,ssl}/ca.crt,manifests/{etcd,kube-apiserver}.yaml} \
    /var/lib/etcd/member /var/lib/kubelet/{config.yaml,pki} /var/lib/rancher/{k3s,rke2}/agent /var/lib/k0s/kubelet; do
    if [[ -e $path ]]; then echo "$path"; fi
  done
}

# These are the files that containerd would read.
cni_configs() {
  local path
  for path in /etc/cni/net.d/*.{conf,conflist,json}; do echo "$path"; done
}

services() {
  local name
  if systemctl cat kubelet.service &>/dev/null; then echo kubelet; fi
  for name in docker firewalld; do
    if systemctl is-active --quiet "$name"; then echo "$name"; fi
  done
  if runs_containers; then echo containers; fi
}

# free_mb DIRECTORY: prints the free space there, or in the nearest parent that exists.
free_mb() {
  local directory=$1
  until [[ -d $directory ]]; do directory=$(dirname "$directory"); done
  echo $(($(stat -fc '%a * %S' "$directory") >> 20))
}

os_release() { sed -nE "s/^($1)=[\"']?([^\"']*).*/\2/p" /etc/os-release 2>/dev/null | tr '\n' ' '; }

rm -f "/run/slipway-preflight.$node"
begin_report
fact target "$target"
fact nonce "$nonce"
fact architecture "$(architecture)"
fact system "$(os_release 'ID|ID_LIKE')"
fact kernel "$(uname -r)"
fact glibc "$(getconf GNU_LIBC_VERSION 2>/dev/null | cut -d ' ' -f 2)"
if has iptables || has nft; then fact packet_filter true; else fact packet_filter false; fi
if [[ -e /sbin/apparmor_parser ]] && grep -qs Y /sys/module/apparmor/parameters/enabled; then fact apparmor true; fi
fact machine "$(cat /etc/machine-id 2>/dev/null)"
fact product_uuid "$(cat /sys/class/dmi/id/product_uuid 2>/dev/null)"
fact hostname "$(uname -n)"
fact cpus "$(nproc)"
fact memory_kb "$(sed -nE 's/^MemTotal: *([0-9]+).*/\1/p' /proc/meminfo)"
fact free_mb "$(free_mb /opt/slipway)" "$(free_mb "$images_directory")"
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then fact cgroup 2; else fact cgroup 1; fi
fact nameservers "$(usable_nameservers "${cluster_dns[@]}" | tr '\n' ' ')"
fact unreachable "$(unreachable "${peers[@]}" | tr '\n' ' ')"
fact owner "$(owner_of_host)"
# With a separate etcd, the first control plane has its CAs before it has joined.
fact ca "$({ value_in "$state/member" ca && value_in "$config/authorities" ca; } | sed -n 1p)"
node_record | sed 's/^/member./'
for list in missing_commands missing_features own_addresses listening_ports traces_of_a_cluster services \
  cni_configs links; do
  fact "$list" "$($list | tr '\n' ' ')"
done
end_report
