# shellcheck shell=bash disable=SC2154
# This step runs just before a teardown, unless the whole cluster is being destroyed, and fails unless the node has
# left.
# It uses no library: the state holds it twice for each node.
: "${node:?}" "${owner:?}"
state=/var/lib/slipway
if ! grep -qsxF "$owner" $state/owner; then exit 0; fi
if [[ ! -e $state/member ]] && ! grep -qsx by=join $state/attempt; then exit 0; fi

# A control plane's kubelet.conf leads to its own API server, which has lost its etcd by now.
conf=/etc/kubernetes/admin.conf
if [[ ! -e $conf ]]; then conf=/etc/kubernetes/kubelet.conf; fi
find_node() {
  if [[ ! -e $state/member ]]; then return 0; fi
  /opt/slipway/bin/kubectl --kubeconfig $conf --cache-dir /run/slipway-kubectl --request-timeout 5s \
    get node "$node" --ignore-not-found -o name 2>/dev/null
}
serves_the_api() { curl -qfsk --noproxy '*' -m 3 -o /dev/null https://127.0.0.1:6443/readyz; }
refuse() {
  echo "$node was not reset: $*" >&2
  exit 1
}

unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
until found=$(find_node) && [[ -z $found ]] && ! serves_the_api; do
  if [[ $found ]] || { ((SECONDS > 60)) && serves_the_api; }; then
    refuse "it is still in the cluster. To remove it, delete its entry and run pulumi up with no flag."
  elif ((SECONDS > 60)); then
    refuse "no API server says that it has left. Run again, or give it its entry with lost: true."
  fi
  sleep 1
done
# It has left, so the cluster's protection no longer covers it.
sed -i '2,$d' $state/owner
