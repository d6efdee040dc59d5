# shellcheck shell=bash disable=SC2154
# This library restarts this node's kube-proxy, with new settings or in another mode.
source "$scripts/lib/network.sh"
source "$scripts/lib/nftables-chains.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/undo.sh"

own_proxy() {
  from_this_node -n kube-system "$1" pods -l k8s-app=kube-proxy --field-selector "spec.nodeName=$node" "${@:2}"
}

# proxy_state prints "UID RESTARTS IS_READY".
proxy_state() {
  local containers='.items[*].status.containerStatuses[*]'
  own_proxy get -o "jsonpath={.items[*].metadata.uid} {$containers.restartCount} {$containers.ready}"
}

# proxy_has_started OLD_UID
proxy_has_started() {
  local found
  found=$(proxy_state) || return
  [[ $found =~ ^([^ ]+)\ (0\ true|[1-9][0-9]*\ [a-z]+)$ && ${BASH_REMATCH[1]} != "$1" ]]
}

restart_own_proxy() {
  local old
  old=$(proxy_state) || return
  own_proxy delete --wait=false || return
  eventually "$kubeadm_seconds" proxy_has_started "${old%% *}" || return
  sleep 5
  [[ $(proxy_state) == *" 0 true" ]]
}

# write_proxy_config FILE
write_proxy_config() { eventually 30 admin -n kube-system patch configmap kube-proxy --type merge --patch-file "$1"; }

# try_proxy_config saves the settings of $work/kubeadm.yaml in the cluster, and restarts this node's kube-proxy.
# It puts the old ones back if that fails. A change stays in progress until the caller ends it.
try_proxy_config() {
  local good=$state/undo/kube-proxy/config.json as_patch='jsonpath={"{"}"data":{.data}{"}"}'
  # kubeadm 1.37 may start the next document on the separator's line.
  kubeadm init phase addon kube-proxy --config "$work/kubeadm.yaml" --print-manifest |
    sed -n '/^kind: ConfigMap$/,/^---/{/^---/!p}' |
    admin label --local -f - slipway=probe -o "$as_patch" >"$work/wanted.json"
  admin -n kube-system get configmap kube-proxy -o "$as_patch" >"$work/live.json"
  if is_same "$work/wanted.json" "$work/live.json" && ! is_in_progress kube-proxy; then return; fi
  clear_empty_chains
  say "restarting kube-proxy"
  if ! is_in_progress kube-proxy; then put "$good" 600 <"$work/live.json"; fi
  write_proxy_config "$work/wanted.json"
  if ! restart_own_proxy; then
    admin -n kube-system logs --tail 4 "$(own_proxy get -o name)" &>"$work/why" || true
    write_proxy_config "$good"
    restart_own_proxy || true
    end_change kube-proxy
    cat "$work/why"
    fail "kube-proxy did not come up with the new settings. Its old ones are back. Fix the stack file, and run again."
  fi
}

converge_proxy() {
  try_proxy_config
  if is_in_progress kube-proxy; then eventually 30 admin -n kube-system rollout restart daemonset/kube-proxy; fi
  end_change kube-proxy
}

# in_proxy COMMAND...: kube-proxy's image has the firewall's tools, and the host need not.
in_proxy() { crictl exec -i "$(crictl ps --quiet --latest --name '^kube-proxy$')" "$@"; }

# A tool that the kernel refuses, such as ip6tables-save without IPv6, has nothing to list. Any other failure is
# containerd's, and says nothing about the rules.
try_to_list() {
  if in_proxy "$@" >"$work/listed" 2>"$work/error"; then return 0; fi
  : >"$work/listed"
  grep -qE 'command terminated with exit code|executable file not found' "$work/error"
}

# list_in_proxy COMMAND... saves the firewall's rules or sets in $work/listed.
list_in_proxy() {
  eventually "$kubeadm_seconds" try_to_list "$@" ||
    fail "cannot run $1 in kube-proxy's container: $(tail -n 1 "$work/error"). Look at containerd, and run again."
}

# The kernel's own answer is the only sure one, since a feature may be built in.
require_kernel_for_proxy_mode() {
  local remedy="Install that kernel module, or keep kubeProxy.mode as it was."
  case $proxy_mode in
    ipvs)
      modprobe ip_vs || true
      [[ -e /proc/net/ip_vs ]] || fail "its kernel has no ip_vs, which the mode ipvs needs. $remedy"
      ;;
    nftables)
      is_at_most 5.13 "$(uname -r)" ||
        fail "it has Linux $(uname -r), and the mode nftables needs 5.13. Boot a newer one, or keep kubeProxy.mode."
      in_proxy_image nft list tables || fail "its kernel has no nf_tables, which the mode nftables needs. $remedy"
      ;;
    iptables)
      in_proxy_image iptables -t nat -S POSTROUTING || fail "its kernel has no NAT for the mode iptables. $remedy"
      ;;
  esac
}

# kube-proxy itself may not run, as after a change of the mode that has failed.
in_proxy_image() {
  local image
  image=$(ctr --namespace k8s.io images list --quiet | grep /kube-proxy: | sed -n '$p')
  ctr --namespace k8s.io run --rm --privileged --net-host "$image" "slipway-$1-$$" "$@"
}

# kube-proxy has no readiness probe. It removes the old mode's rules, and then writes those of the new, which on a busy
# node is long after its pod counts as Ready. There is always a Service, that of the API.
has_rules_of_the_mode() {
  case $proxy_mode in
    ipvs) grep -q ^TCP /proc/net/ip_vs ;;
    iptables) has_service_chains ;;
    nftables) [[ $(in_proxy nft list tables) == *" kube-proxy"* ]] ;;
  esac
}

has_service_chains() {
  local binary
  for binary in ip{,6}tables; do
    list_in_proxy "$binary-save"
    if grep -q '^:KUBE-SVC-' "$work/listed"; then return 0; fi
  done
  return 1
}

# kube-proxy removes the rules of nftables for the other modes and the reverse, but not those of ipvs for iptables.
has_rules_of_a_sibling_mode() {
  case $proxy_mode in
    iptables) [[ -e /sys/class/net/kube-ipvs0 ]] ;;
    ipvs) has_service_chains ;;
    *) return 1 ;;
  esac
}

# kube-proxy leaves some of its chains behind. One that a pod network still jumps to stays.
remove_iptables_leftovers() {
  local binary removals our_rules='^$'
  local our_chains='(KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|POSTROUTING|NODE-PORT|LOAD-BALANCER'
  our_chains+='|SOURCE-RANGES-FIREWALL|IPVS-(OUT-)?FILTER|(MARK|PROXY|SVC|SVL|SEP|EXT|FW)-[-A-Z0-9]+))'
  for binary in ip{,6}tables; do
    list_in_proxy "$binary-save"
    if grep -vE "^-A $our_chains " "$work/listed" | grep -qE -e '-j KUBE-MARK-MASQ'; then
      sed -i '/^:KUBE-MARK-MASQ /d' "$work/listed"
    fi
    removals=$(iptables_removals <"$work/listed")
    if [[ $removals == *$'\n-'* ]]; then in_proxy "$binary-restore" --noflush --wait <<<"$removals"; fi
  done
}

# kube-proxy leaves the address sets of ipvs for IPv6 behind. kube-router's sets have other names.
remove_ipvs_sets() {
  local sets ours='KUBE-(6-)?(LOOP-BACK|CLUSTER-IP|EXTERNAL-IP|LOAD-BALANCER|NODE-PORT|IPVS-IPS|HEALTH-CHECK)'
  list_in_proxy ipset list -name
  sets=$(sed -nE "s/^$ours/destroy &/p" "$work/listed")
  if [[ $sets ]]; then in_proxy ipset restore <<<"$sets"; fi
}

# change_proxy_mode runs on a drained node, since no Service answers there between the old rules and the new.
change_proxy_mode() {
  local uid failed="kube-proxy did not come up in the mode $proxy_mode. See its log, and run again or revert the edit."
  if [[ $leads == true ]]; then try_proxy_config; fi
  if ! is_in_progress kube-proxy; then
    say "restarting kube-proxy"
    restart_own_proxy || fail "$failed"
  fi
  end_change kube-proxy
  read -r uid _ <<<"$(proxy_state)"
  grep -qsx "mode: $proxy_mode" /var/lib/kubelet/pods/"$uid"/volumes/*/kube-proxy/config.conf </dev/null ||
    fail "the cluster has not got the mode $proxy_mode. Run pulumi up with no --target or --exclude."
  eventually "$kubeadm_seconds" has_rules_of_the_mode || fail "$failed"
  if has_rules_of_a_sibling_mode; then
    say "removing the rules of kube-proxy's old mode"
    in_proxy kube-proxy --cleanup || true
    restart_own_proxy || fail "$failed"
    eventually "$kubeadm_seconds" has_rules_of_the_mode || fail "$failed"
  fi
  if [[ $proxy_mode == nftables ]]; then remove_iptables_leftovers; fi
  if [[ $proxy_mode == ipvs ]]; then return 0; fi
  if [[ -e /sys/class/net/kube-ipvs0 ]]; then
    fail "kube-proxy has left the link kube-ipvs0, with the Services' addresses. Delete it, and run again."
  fi
  remove_ipvs_sets
}
