# shellcheck shell=bash disable=SC2154
# This library finds out whether a node still runs. Its Ready condition stays true for most of a minute after it dies.
source "$scripts/lib/api.sh"

# A kubelet renews its lease every ten seconds, and may need a second try after a control plane has gone.
lease_watch_seconds=22

# read_node_field NAME JSONPATH: prints nothing if there is no such Node.
read_node_field() {
  eventually 30 admin get node "$1" --ignore-not-found -o "jsonpath=$2" >/dev/null ||
    fail "the API server does not say whether $1 runs."
  cat "$work/try"
}

ip_of() { read_node_field "$1" '{.status.addresses[?(@.type=="InternalIP")].address}' | cut -d ' ' -f 1; }

# shellcheck disable=SC2016
kubelet_listens() { timeout 1 bash -c ': <"/dev/tcp/$1/10250"' - "$1" 2>/dev/null; }

# find_running_nodes NAME...: collects the answers for `runs`. It asks in two ways, since a node may be cut off from the
# API, or its port from this host.
find_running_nodes() {
  local name ip ready unsure=()
  : >"$work/running"
  for name in "$@"; do
    ip=$(ip_of "$name")
    ready=$(read_node_field "$name" '{.status.conditions[?(@.type=="Ready")].status}')
    if [[ $ip ]] && kubelet_listens "$ip"; then
      echo "$name" >>"$work/running"
    elif [[ $ready && $ready != Unknown ]]; then
      unsure+=("$name")
    fi
  done
  if ((${#unsure[@]} == 0)); then return 0; fi
  say "making sure that these are down: ${unsure[*]}"
  save_lease_times "$work/leases-before"
  sleep "$lease_watch_seconds"
  save_lease_times "$work/leases-after"
  { grep -vxFf "$work/leases-before" "$work/leases-after" || true; } | cut -d ' ' -f 1 >>"$work/running"
}

save_lease_times() {
  eventually 30 admin -n kube-node-lease get leases \
    -o 'jsonpath={range .items[*]}{.metadata.name} {.spec.renewTime}{"\n"}{end}' ||
    fail "the API server does not say which nodes run."
  cp "$work/try" "$1"
}

runs() { grep -qxF -- "$1" "$work/running"; }
