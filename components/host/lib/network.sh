# shellcheck shell=bash disable=SC2154
# Removing the cluster's network from a host, by name: no table is flushed, no policy changed, nothing restarted.

our_chains='KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|FIREWALL|POSTROUTING|KUBELET-CANARY|IPTABLES-HINT'
our_chains+='|NODE-PORT|LOAD-BALANCER|SOURCE-RANGES-FIREWALL|IPVS-(OUT-)?FILTER'
our_chains+='|(MARK|PROXY|SVC|SVL|SEP|EXT|FW|ROUTER|POD-FW|NWPLCY|DEFAULT)-[-A-Z0-9]+)'
our_chains="($our_chains|cali-[^ ]+|(OLD_)?CILIUM_[A-Za-z_]+|FLANNEL-(FWD|POSTRTG))"
# What kube-router and Calico add to the built-in chains.
our_rules='kube-router|--comment "cali:|allow (in|out)bound traffic (to|from) pods|allow outbound node port traffic'
our_rules+='|rule to explicitly ACCEPT traffic that comply|NodeLocal DNS Cache'
our_sets='(inet6:)?(kube-router-|KUBE-(SRC|DST)-|KUBE-(6-)?(CLUSTER|EXTERNAL|HEALTH|IPVS|LOAD|LOOP|NODE)-|cali[46]0).*'
# By pod network: its links, and the protocol numbers of its routes.
declare -A our_links=(
  [calico]='cali[0-9a-f]{11}|vxlan(-v6)?\.calico|wireguard\.cali'
  [cilium]='cilium_[a-z0-9]+|lxc[0-9a-f]{12}|lxc_health'
  [flannel]='flannel(-v6)?\.1|cni0'
  [kube-router]='kube-bridge|kube-dummy-if|tun-[0-9a-f]{11}'
) our_protocols=([calico]='12 80' [kube-router]=17)

# The rules were made by tools in pods, which the host need not have. Their images still do.
mount_tool_images() {
  local image root
  tool_roots=()
  for image in $(ctr --namespace k8s.io images list --quiet | grep -E '/(kube-proxy|kube-router|calico/node|cilium|flannel):' || true); do
    root=/run/containerd/slipway-tools-${#tool_roots[@]}
    mkdir -p "$root"
    if ctr --namespace k8s.io images mount --rw "$image" "$root"; then tool_roots+=("$root"); fi
  done
}

# tool NAME ARGUMENT...: the host's own, else an image's. Where there is none, there is nothing of its kind to remove.
tool() {
  local root folder
  if has "$1"; then
    "$@"
    return
  fi
  for root in "${tool_roots[@]}"; do
    for folder in /usr/sbin /sbin /usr/bin /bin; do
      if [[ -e $root$folder/$1 || -L $root$folder/$1 ]]; then
        chroot "$root" "$folder/$1" "${@:2}"
        return
      fi
    done
  done
}

# Reads iptables-save, and writes what makes iptables-restore --noflush remove our part.
iptables_removals() {
  local line chains=()
  while IFS= read -r line; do
    if [[ $line == \** ]]; then
      echo "$line"
      chains=()
    elif [[ $line =~ ^:($our_chains)\  ]]; then
      chains+=("${BASH_REMATCH[1]}")
    elif [[ $line =~ ^-A\ $our_chains\  ]]; then
      continue
    elif [[ $line == -A* ]] && [[ $line =~ \ -[jg]\ $our_chains$ || $line =~ $our_rules ]]; then
      echo "-D${line#-A}"
    elif [[ $line == COMMIT ]]; then
      ((${#chains[@]} == 0)) || { printf -- '-F %s\n' "${chains[@]}" && printf -- '-X %s\n' "${chains[@]}"; }
      echo COMMIT
    fi
  done
}

remove_iptables_rules() {
  local program removals
  for program in ip{,6}tables{-nft,-legacy,}; do
    removals=$(tool "$program-save" 2>/dev/null | iptables_removals) || continue
    [[ $removals != *$'\n-'* ]] || tool "$program-restore" --noflush --wait <<<"$removals"
  done
}

remove_pod_network() {
  local name subnet family
  for name in $(tool ipset list -name | grep -xE "$our_sets" || true); do tool ipset destroy "$name"; done
  [[ $cni != none ]] || return 0
  for subnet in "${pod_subnets[@]}"; do
    if [[ $subnet == *:* ]]; then family=-6; else family=-4; fi
    for name in ${our_protocols[$cni]:-}; do tool ip $family route flush root "$subnet" proto "$name" || true; done
    # Calico's IP-in-IP link is the kernel's own, and cannot be deleted.
    [[ ! -e /sys/class/net/tunl0 ]] || tool ip $family address flush dev tunl0 to "$subnet"
    # Table 77 is kube-router's, and 2004 and 2005 are Cilium's.
    for name in $(tool ip $family rule list | sed -nE 's/^([0-9]+):.* lookup (77|kube-router|200[45])( proto kernel)? *$/\1/p'); do
      tool ip $family rule delete priority "$name"
    done
  done
  for name in /sys/class/net/*; do
    # Deleting one end of a pair takes the other too.
    [[ ! -e $name || ! ${name##*/} =~ ^(${our_links[$cni]})$ ]] || tool ip link delete "${name##*/}"
  done
}

# Only kube-proxy itself has a way to its IPVS entries.
remove_ipvs_entries() {
  local image
  [[ -e /sys/class/net/kube-ipvs0 ]] || return 0
  for image in $(ctr --namespace k8s.io images list --quiet | grep /kube-proxy: || true); do
    ! ctr --namespace k8s.io run --rm --privileged --net-host "$image" "slipway-cleanup-$$" kube-proxy --cleanup || break
  done
}

remove_cluster_network() {
  local family name
  remove_ipvs_entries
  mount_tool_images
  for name in kube-ipvs0 nodelocaldns; do [[ ! -e /sys/class/net/$name ]] || tool ip link delete "$name"; done
  [[ -z $floating_address ]] || tool ip address flush to "$floating_address" || true
  for family in ip ip6; do tool nft delete table "$family" kube-proxy 2>/dev/null || true; done
  remove_iptables_rules
  remove_pod_network
}
