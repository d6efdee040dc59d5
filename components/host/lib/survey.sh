# shellcheck shell=bash disable=SC2154
# This library describes a host of a cluster that another tool built. It changes nothing, and prints no key or password.
# It reads what runs, since the files that kubeadm wrote may not be the ones in use. plan/takeover/ reads the result.
source "$scripts/lib/curl.sh"
source "$scripts/lib/footprint.sh"
source "$scripts/lib/named-files.sh"

# item NAME COMMAND...: a command that fails leaves its item out.
item() {
  local encoded
  if encoded=$("${@:2}" 2>/dev/null | base64 -w 0); then echo "item.$1=$encoded"; fi
}

main_pid() { systemctl show --property MainPID --value "$1"; }
service_runs() { [[ $(main_pid "$1") != 0 ]]; }
arguments_of() { tr '\0' '\n' <"/proc/$(main_pid "$1")/cmdline"; }
etcd_variables() { tr '\0' '\n' <"/proc/$(main_pid etcd)/environ" | grep ^ETCD_; }

# flag_of FLAG: prints its last value among the arguments on stdin.
flag_of() { sed -nE "/^(--$1|-${1:0:1})\$/{n;p}; s/^ *(- )?--$1=//p" | tail -n 1; }

# without_secrets COMMAND...: hides logins in URLs, and in containerd's files its passwords and all headers.
without_secrets() {
  "$@" | sed -E -e 's,://[^/@ ]+@,://hidden@,g' -e "/\.headers?\]/,/^\s*\[/s/^([^=[]+=).*/\1 'hidden'/" \
    -e "s/^(\s*(password|auth|identitytoken)\s*=)\s*['\"][^'\"].*/\1 'hidden'/I"
}

without_keys() { sed -E 's,[A-Za-z0-9+/]{22\,}=*,hidden,g' "$1"; }

# These settings of a unit go when Slipway's takes its place.
unit_facts() {
  local file
  systemctl show --property Slice,IPAddressDeny "$1"
  for file in $(systemctl show --property DropInPaths --value "$1"); do
    if grep -q '^ *ExecStart=' "$file"; then echo "ExecStart=$file"; fi
  done
}

survey_kubelet() {
  item kubelet.arguments arguments_of kubelet
  item kubelet.version "/proc/$(main_pid kubelet)/exe" --version
  item kubelet.config cat "$(arguments_of kubelet | flag_of config)"
  item kubelet.unit unit_facts kubelet
}

survey_containerd() {
  local file binary
  binary=/proc/$(main_pid containerd)/exe
  item containerd.version "$binary" --version
  item containerd.arguments arguments_of containerd
  item containerd.config without_secrets cat /etc/containerd/config.toml
  item containerd.dump without_secrets "$binary" config dump
  item containerd.default "$binary" config default
  item containerd.spec cat /etc/containerd/cri-base.json
  item containerd.unit unit_facts containerd
  for file in /etc/containerd/certs.d/*/hosts.toml; do
    item "mirror.$(basename "${file%/*}")" without_secrets cat "$file"
  done
}

ask() { kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /dev/null --request-timeout 20s get "$@"; }
config_map() { ask -n kube-system configmap "$1" -o "jsonpath={.data.$2}"; }
ask_each() { ask "${@:2}" -o "jsonpath={range .items[*]}$1{\"\\n\"}{end}"; }
api_server_flag() { flag_of "$1" </etc/kubernetes/manifests/kube-apiserver.yaml; }

# ask_etcd URL [OPTION]...: with the API server's own certificate.
ask_etcd() {
  run_curl -gsS --http1.1 --max-time 5 --cacert <(cat "$(api_server_flag etcd-cafile)") \
    --cert <(cat "$(api_server_flag etcd-certfile)") --key <(cat "$(api_server_flag etcd-keyfile)") "$@"
}

survey_members() {
  local url members=''
  for url in $(api_server_flag etcd-servers | tr , ' '); do
    if members=$(ask_etcd "$url/v3/cluster/member/list" --fail --data '{}' 2>/dev/null); then break; fi
  done
  item members printf %s "$members"
  { grep -oE '"clientURLs":\["[^"]+' <<<"$members" || true; } | cut -d '"' -f 4 | while read -r url; do
    item "health.$url" ask_etcd "$url/health"
    item "version.$url" ask_etcd "$url/version"
  done
}

# address_in_hosts_file: Kubespray gives a load balancer a name that only the cluster's hosts know.
address_in_hosts_file() {
  local name
  name=$(config_map kubeadm-config ClusterConfiguration | sed -nE 's/^controlPlaneEndpoint: "?([^:"]+).*/\1/p')
  sed -nE "s/^([0-9a-f.:]+)\s(.*\s)?${name//./\\.}(\s.*)?\$/\1/p" /etc/hosts
}

survey_objects() {
  local ready='{.status.conditions[?(@.type=="Ready")].status}' name='{.metadata.namespace}/{.metadata.name}'
  local ips='{.status.addresses[?(@.type=="InternalIP")].address}' gateway='.metadata.annotations.gateway\.networking'
  item nodes ask_each "{.metadata.name}|$ready|$ips|{.spec.taints}|{.metadata.labels}" nodes
  item workloads ask_each "$name" daemonsets,deployments --all-namespaces
  item kubeadm-config config_map kubeadm-config ClusterConfiguration
  item endpoint-address address_in_hosts_file
  item kube-proxy config_map kube-proxy 'config\.conf'
  item dns.services ask_each '{.metadata.name} {.spec.clusterIP}' services -n kube-system -l k8s-app=kube-dns
  item dns.nodes ask_each '{.spec.nodeName}' pods -n kube-system -l k8s-app=kube-dns
  item calico.container ask -n kube-system daemonset calico-node -o 'jsonpath={.spec.template.spec.containers[0]}'
  item calico.backend config_map calico-config calico_backend
  item calico.tunnels ask_each '{.spec.ipipMode} {.spec.vxlanMode}' ippools.crd.projectcalico.org
  item cilium.store config_map cilium-config kvstore
  item gateway.channel ask crd gateways.gateway.networking.k8s.io -o "jsonpath={$gateway\\.k8s\\.io/channel}"
}

survey_control_plane() {
  item encryption without_keys "$(live_encryption_file)"
  item scheduler.config cat /etc/kubernetes/kubescheduler-config.yaml
  item etcd.ca cat "$(api_server_flag etcd-cafile)"
  survey_members
  survey_objects
}

survey() {
  local name
  item hostname uname -n
  item files existing /etc/kubernetes/{kubelet.conf,pki/{ca,front-proxy-ca,sa,etcd/ca}.key,manifests/*,patches/*} \
    /etc/ssl/etcd/ssl/ca-key.pem /etc/etcd-events.env
  item ca cat /etc/kubernetes/pki/ca.crt
  for name in kubelet containerd; do
    # On an etcd host, `prepare` has started Slipway's own.
    if is_being_taken_over && ! has_foreign_kubelet; then break; fi
    if service_runs $name; then "survey_$name"; fi
  done
  if service_runs docker; then item docker echo runs; fi
  if service_runs etcd; then
    item etcd.arguments arguments_of etcd
    item etcd.variables etcd_variables
  fi
  for name in etcd kube-{apiserver,controller-manager,scheduler}; do
    item "manifest.$name" without_secrets cat "/etc/kubernetes/manifests/$name.yaml"
  done
  if [[ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]]; then survey_control_plane; fi
}
