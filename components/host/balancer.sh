# shellcheck shell=bash
# This script sets the control planes behind this node's load balancer.
#   balancer.sh set IP...   uses these
#   balancer.sh sync        uses those that the cluster lists; slipway-balancer-sync.timer runs it
source "$(dirname "${BASH_SOURCE[0]}")/lib/base.sh"
servers=$config/balancer/20-servers.cfg

backend() {
  local ip
  printf 'backend control-planes\n'
  for ip in "$@"; do
    if [[ ! $ip =~ ^([0-9]+(\.[0-9]+){3}|[0-9a-f]*:[0-9a-f:]+)$ ]]; then
      echo "Not an address: $ip" >&2
      return 1
    fi
    # HAProxy takes the last colon for that of the port.
    printf '  server %s %s:6443\n' "$ip" "$ip"
  done
}

set_servers() {
  local wanted
  if (($# == 0)); then
    echo "No control planes are listed; keeping those known." >&2
    return 1
  fi
  wanted=$(backend "$@")
  if [[ -e $servers && $(<"$servers") == "$wanted" ]]; then return 0; fi
  # HAProxy reads only *.cfg.
  printf '%s\n' "$wanted" >"$servers.$$"
  sync "$servers.$$"
  mv "$servers.$$" "$servers"
  if systemctl is-active --quiet slipway-balancer; then systemctl reload slipway-balancer; fi
}

sync_servers() {
  local listed ips
  if [[ ! -e $state/member ]]; then return 0; fi
  listed=$(kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir /run/slipway-kubectl --request-timeout 20s \
    -n kube-system get configmap slipway-control-planes -o 'jsonpath={.data.ips}')
  read -ra ips <<<"$listed"
  set_servers "${ips[@]}"
}

"$1_servers" "${@:2}"
