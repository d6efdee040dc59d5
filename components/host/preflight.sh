# shellcheck shell=bash
# Reports facts about a host, and changes nothing. components/plan/preflight.py judges them.
: "${scripts:?}" "${target:?}" "${nonce:?}"
source "$scripts/lib/base.sh"
source "$scripts/lib/records.sh"

fact() { echo "$1=${*:2}"; }

missing_commands() {
  local name
  for name in curl sha256sum timeout flock mount umount losetup systemctl; do has "$name" || echo "$name"; done
}

missing_features() {
  [[ -d /run/systemd/system ]] || echo systemd
  grep -qw overlay /proc/filesystems || modprobe --dry-run overlay &>/dev/null || echo overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe --dry-run br_netfilter &>/dev/null || echo br_netfilter
}

# From /proc, since a host need not have `ip` or `ss`.
own_addresses() { grep -B 1 '/32 host LOCAL' /proc/net/fib_trie | grep -oE '([0-9]+\.){3}[0-9]+' | sort -u; }

listening_ports() {
  local address status
  cat /proc/net/tcp* | while read -r _ address _ status _; do
    [[ $status != 0A ]] || echo $((16#${address##*:}))
  done | sort -nu
}

traces_of_a_cluster() {
  local path
  for path in /etc/kubernetes/{kubelet.conf,admin.conf,pki/ca.crt,manifests/{etcd,kube-apiserver}.yaml} \
    /var/lib/etcd/member /var/lib/kubelet/{config.yaml,pki}; do
    [[ ! -e $path ]] || echo "$path"
  done
}

installed_services() {
  local name
  for name in containerd docker kubelet; do
    ! systemctl cat "$name.service" &>/dev/null || echo "$name"
  done
}

fact target "$target"
fact nonce "$nonce"
fact architecture "$(architecture)"
fact machine "$(cat /etc/machine-id 2>/dev/null)"
fact cpus "$(nproc)"
fact memory_kb "$(sed -nE 's/^MemTotal: *([0-9]+).*/\1/p' /proc/meminfo)"
fact cgroup "$([[ -e /sys/fs/cgroup/cgroup.controllers ]] && echo 2 || echo 1)"
fact owner "$(cat "$state/owner" 2>/dev/null)"
fact ca "$(value_in "$state/member" ca)"
member_record | sed 's/^/member./'
for list in missing_commands missing_features own_addresses listening_ports traces_of_a_cluster installed_services; do
  fact "$list" "$($list | tr '\n' ' ')"
done
