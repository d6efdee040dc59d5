# shellcheck shell=bash disable=SC2154
# This library works around a fault of kube-proxy's mode nftables. kube-proxy empties the chain of an endpoint that has
# left, and deletes it only at its next change. A kube-proxy that starts in between takes the chain for complete. If the
# endpoint is back by then, as an API server is after its restart, the node refuses connections to it from then on.
source "$scripts/lib/api.sh"

# This file lists the containers that were checked. The fault comes only with a start, so once is enough.
checked_proxies=/run/slipway-checked-proxies

uses_nftables() {
  eventually 60 admin -n kube-system get configmap kube-proxy --ignore-not-found -o 'jsonpath={.data.config\.conf}' ||
    fail "cannot read kube-proxy's settings: $(tail -n 1 "$work/try")"
  grep -qx 'mode: nftables' "$work/try"
}

# list_ready_proxies writes "CONTAINER POD NODE" for each to $work/proxies. A pod on a node that is down is not Ready.
list_ready_proxies() {
  local found fields='{.status.conditions[?(@.type=="Ready")].status}{.metadata.deletionTimestamp}'
  fields+=' {.status.containerStatuses[?(@.name=="kube-proxy")].containerID} {.metadata.name} {.spec.nodeName}'
  found=$(admin -n kube-system get pods -l k8s-app=kube-proxy -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}") ||
    return
  sed -n 's/^True //p' <<<"$found" >"$work/proxies"
}

# nft_in POD ARGUMENT...: kubectl's own timeout does not end an exec.
nft_in() {
  timeout 30 kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir "$work/kubectl" \
    -n kube-system exec --stdin --container kube-proxy "$1" -- nft "${@:2}"
}

# removals_of_empty_chains FAMILY TABLE_FILE prints commands for nft. A chain that is in use cannot be deleted, so it
# gives up its name. It keeps the prefix, so that a step that is killed before kube-proxy's restart finds it again.
removals_of_empty_chains() {
  local chain
  sed -nE '/^\tchain endpoint-/{N; s,^\tchain ([-A-Za-z0-9_./]+) \{\n\t\}$,\1,p}' "$2" | while read -r chain; do
    if grep -qE "goto $chain([ ,]|$)" "$2"; then
      echo "rename chain $1 kube-proxy $chain endpoint-empty/$RANDOM-$RANDOM"
    else
      echo "delete chain $1 kube-proxy $chain"
    fi
  done
}

# clear_empty_chains_in POD NODE: an error goes to stderr.
clear_empty_chains_in() {
  local family error removals is_broken=false table=$work/table-$1
  for family in ip ip6; do
    if ! error=$(nft_in "$1" --terse list table $family kube-proxy 2>&1 >"$table"); then
      if [[ $error == *"No such file or directory"* ]]; then continue; fi
      echo "$error" >&2
      return 1
    fi
    removals=$(removals_of_empty_chains $family "$table")
    rm "$table"
    if [[ $removals ]]; then nft_in "$1" --file - <<<"$removals" || return; fi
    if [[ $removals == *"rename chain "* ]]; then is_broken=true; fi
  done
  if [[ $is_broken == true ]]; then
    say "restarting kube-proxy on $2, where it has lost the rules of an endpoint"
    admin -n kube-system delete pod "$1" --ignore-not-found --timeout 60s
  fi
}

# check_proxy CONTAINER POD NODE. kube-proxy may change its rules during the first try. A kubelet that cannot be asked
# stops no update, since the update may be its repair.
check_proxy() {
  if clear_empty_chains_in "$2" "$3" || clear_empty_chains_in "$2" "$3" 2>"$work/error-$2"; then
    echo "$1" >>"$checked_proxies"
  else
    say "could not check kube-proxy's rules on $3: $(tail -n 1 "$work/error-$2" | cut -c 1-200)"
  fi
}

# check_new_proxies repairs the nodes whose kube-proxy has started since the last check, ten at a time.
check_new_proxies() {
  local container pod host jobs=()
  eventually 60 list_ready_proxies || fail "cannot list kube-proxy's pods: $(tail -n 1 "$work/try")"
  while read -r container pod host; do
    if grep -qsxF -- "$container" "$checked_proxies"; then continue; fi
    check_proxy "$container" "$pod" "$host" </dev/null &
    jobs+=($!)
    if ((${#jobs[@]} == 10)); then
      wait_for_jobs "${jobs[@]}"
      jobs=()
    fi
  done <"$work/proxies"
  wait_for_jobs "${jobs[@]}"
}

# clear_empty_chains runs on a control plane before kube-proxy restarts, so that no node's Services break.
clear_empty_chains() {
  if ! uses_nftables; then return 0; fi
  rm -f "$checked_proxies"
  check_new_proxies
}
