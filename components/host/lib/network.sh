# shellcheck shell=bash disable=SC2154
# This library removes the cluster's network from a host by name. It flushes no table, changes no policy, and restarts
# nothing.

our_chains='KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|FIREWALL|POSTROUTING|KUBELET-CANARY|IPTABLES-HINT'
our_chains+='|NODE-PORT|LOAD-BALANCER|SOURCE-RANGES-FIREWALL|IPVS-(OUT-)?FILTER'
our_chains+='|(MARK|PROXY|SVC|SVL|SEP|EXT|FW|ROUTER|POD-FW|NWPLCY|DEFAULT)-[-A-Z0-9]+)'
our_chains="($our_chains|cali-[^ ]+|(OLD_)?CILIUM_[A-Za-z_]+|FLANNEL-(FWD|POSTRTG))"
# kube-router and Calico add these rules to the built-in chains.
our_rules='kube-router|--comment "cali:|allow (in|out)bound traffic (to|from) pods|allow outbound node port traffic'
our_rules+='|rule to explicitly ACCEPT traffic that comply|NodeLocal DNS Cache'
our_sets='(inet6:)?(kube-router-|KUBE-(SRC|DST)-|KUBE-(6-)?(CLUSTER|EXTERNAL|HEALTH|IPVS|LOAD|LOOP|NODE)-|cali[46]0).*'
# Each pod network has its own links, and its own protocol numbers for routes.
declare -A our_links=(
  [calico]='cali[0-9a-f]{11}|vxlan(-v6)?\.calico|wireguard\.cali'
  [cilium]='cilium_[a-z0-9]+|lxc[0-9a-f]{12}|lxc_health'
  [flannel]='flannel(-v6)?\.1|cni0'
  [kube-router]='kube-bridge|kube-dummy-if|tun-[0-9a-f]{11}'
) our_protocols=([calico]='12 80' [kube-router]=17)

# The rules were made by tools in pods, which the host need not have. Their images still do.
mount_tool_images() {
  local image root with_tools='/(kube-proxy|kube-router|calico/node|cilium|flannel):'
  tool_roots=()
  for image in $(ctr --namespace k8s.io images list --quiet | grep -E "$with_tools" || true); do
    root=/run/containerd/slipway-tools-${#tool_roots[@]}
    mkdir -p "$root"
    if ctr --namespace k8s.io images mount --rw "$image" "$root"; then tool_roots+=("$root"); fi
  done
}

# tool NAME ARGUMENT...: runs the host's own tool, or else an image's. If neither has it, it has made nothing to remove.
tool() {
  local root directory
  if has "$1"; then
    "$@"
    return
  fi
  for root in "${tool_roots[@]}"; do
    for directory in /usr/sbin /sbin /usr/bin /bin; do
      if [[ -e $root$directory/$1 || -L $root$directory/$1 ]]; then
        chroot "$root" "$directory/$1" "${@:2}"
        return
      fi
    done
  done
}

# iptables_removals reads iptables-save, and writes what makes iptables-restore --noflush remove our part.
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
      if ((${#chains[@]} > 0)); then
        printf -- '-F %s\n' "${chains[@]}"
        printf -- '-X %s\n' "${chains[@]}"
      fi
      echo COMMIT
    fi
  done
}

remove_iptables_rules() {
  local binary removals
  for binary in ip{,6}tables{-nft,-legacy,}; do
    removals=$(tool "$binary-save" 2>/dev/null | iptables_removals) || continue
    if [[ $removals == *$'\n-'* ]]; then tool "$binary-restore" --noflush --wait <<<"$removals"; fi
  done
}

# remove_nftables FAMILY/TABLE...
remove_nftables() {
  local table
  for table in "$@"; do tool nft delete table "${table%/*}" "${table#*/}" 2>/dev/null || true; done
}

remove_pod_network() {
  local name subnet family
  for name in $(tool ipset list -name | grep -xE "$our_sets" || true); do tool ipset destroy "$name"; done
  if [[ $cni == none ]]; then return 0; fi
  if [[ $cni == calico ]]; then remove_nftables ip/calico ip6/calico arp/calico-arp; fi
  for subnet in "${pod_subnets[@]}"; do
    if [[ $subnet == *:* ]]; then family=-6; else family=-4; fi
    for name in ${our_protocols[$cni]:-}; do tool ip $family route flush root "$subnet" proto "$name" || true; done
    # Calico's IP-in-IP link is the kernel's own, and cannot be deleted.
    if [[ -e /sys/class/net/tunl0 ]]; then tool ip $family address flush dev tunl0 to "$subnet"; fi
    # Table 77 is kube-router's, and 2004 and 2005 are Cilium's.
    for name in $(tool ip $family rule list |
      sed -nE 's/^([0-9]+):.* lookup (77|kube-router|200[45])( proto kernel)? *$/\1/p'); do
      tool ip $family rule delete priority "$name"
    done
  done
  for name in /sys/class/net/*; do
    # Deleting one end of a pair takes the other too.
    if [[ -e $name && ${name##*/} =~ ^(${our_links[$cni]})$ ]]; then tool ip link delete "${name##*/}"; fi
  done
}

# Only kube-proxy itself can remove its IPVS entries.
remove_ipvs_entries() {
  local image
  if [[ ! -e /sys/class/net/kube-ipvs0 ]]; then return 0; fi
  for image in $(ctr --namespace k8s.io images list --quiet | grep /kube-proxy: || true); do
    if ctr --namespace k8s.io run --rm --privileged --net-host "$image" "slipway-cleanup-$$" kube-proxy --cleanup; then
      break
    fi
  done
}

remove_cluster_network() {
  local name
  remove_ipvs_entries
  mount_tool_images
  for name in kube-ipvs0 nodelocaldns; do
    if [[ -e /sys/class/net/$name ]]; then tool ip link delete "$name"; fi
  done
  if [[ $floating_address ]]; then tool ip address flush to "$floating_address" || true; fi
  remove_nftables ip/kube-proxy ip6/kube-proxy
  remove_iptables_rules
  remove_pod_network
}
