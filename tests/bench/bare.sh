# shellcheck shell=bash disable=SC2154
# The least that a host must do for kubeadm: no check, no load balancer, no backup, and nothing that could be resumed.
set -euo pipefail
export PATH=/opt/slipway/bin:$PATH KUBECONFIG=/etc/kubernetes/admin.conf

wait_for_all() { for pid in $(jobs -p); do wait "$pid"; done; }

# fetch PROGRAM SHA256 URL
fetch() {
  curl -fsS -o "/opt/new/$1" "$3"
  sha256sum --quiet -c <<<"$2 /opt/new/$1"
  case $1 in
    containerd) tar -xzf "/opt/new/$1" -C /opt/slipway ;;
    crictl) tar -xzf "/opt/new/$1" -C /opt/slipway/bin ;;
    cni-plugins) tar -xzf "/opt/new/$1" -C /opt/cni/bin ;;
    kubelet) chmod 755 "/opt/new/$1" ;;
    *) chmod 755 "/opt/new/$1" && mv "/opt/new/$1" /opt/slipway/bin ;;
  esac
}

download() {
  mkdir -p /opt/{new,slipway/bin,cni/bin}
  for each in "${downloads[@]}"; do read -ra fields <<<"$each" && fetch "${fields[@]}" & done
  wait_for_all
}

images() { kubeadm config images list --kubernetes-version "$version" | grep -E "$1"; }

pull() {
  for image in $(images "$wanted_images"); do crictl pull "$image" & done
  wait_for_all
}

install() {
  download
  mv /opt/new/kubelet /opt/slipway/bin
  for path in "${!files[@]}"; do mkdir -p "${path%/*}" && printf %s "${files[$path]}" >"$path"; done
  printf '[plugins."io.containerd.cri.v1.images".pinned_images]\nsandbox = "%s"\n' "$(images /pause:)" >>/etc/containerd/config.toml
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
  systemctl daemon-reload
  systemctl start containerd
  pull
}

init() { kubeadm init --config /etc/kubeadm.yaml --upload-certs; }
join() { kubeadm join --config /etc/kubeadm.yaml; }
apply() { kubectl apply --server-side -f - <<<"$objects"; }

dns_answers() {
  local query='\0\66SW\1\0\0\1\0\0\0\0\0\0\12kubernetes\7default\3svc\7cluster\5local\0\0\1\0\1' header
  # shellcheck disable=SC2016
  read -ra header < <(timeout 2 bash -c 'exec 6<>/dev/tcp/10.96.0.10/53 && printf "$0" >&6 && head -c 10 <&6' "$query" | od -An -tu1)
  ((${header[9]:-0} > 0))
}

await_ready() {
  kubectl wait --for condition=Ready nodes --all --timeout 300s
  kubectl -n kube-system rollout status daemonset/kube-router --timeout 300s
  kubectl -n kube-system rollout status deployment/coredns --timeout 300s
  until dns_answers; do ((SECONDS < 600)) && sleep 0.2 || return; done
}

stage() { download && pull; }

# The one API server that it knows may be starting again.
drain() { until kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data; do ((SECONDS < 300)) && sleep 0.2 || return; done; }

# While it starts, that API server also forbids what it will allow.
upgrade() {
  until kubeadm upgrade "${verb[@]}" --ignore-preflight-errors SystemVerification,CreateJob,ControlPlaneNodesReady; do
    ((SECONDS < 300)) && sleep 0.2 || return
  done
  mv /opt/new/kubelet /opt/slipway/bin
  systemctl restart kubelet
}

uncordon() {
  until kubectl wait "node/$node" --for "jsonpath={.status.nodeInfo.kubeletVersion}=v$version" &&
    kubectl wait "node/$node" --for condition=Ready && kubectl uncordon "$node"; do
    ((SECONDS < 300)) && sleep 0.2 || return
  done
}
