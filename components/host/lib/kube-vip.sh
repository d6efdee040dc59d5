# shellcheck shell=bash disable=SC2154
# This library writes kube-vip's static pod, which holds the API's address on one control plane at a time.
source "$scripts/lib/undo.sh"

# place_kube_vip KUBECONFIG_NAME. admin.conf has no rights until init has ended, and init needs the address to end.
place_kube_vip() {
  local interface manifest=/etc/kubernetes/manifests/kube-vip.yaml
  if [[ -z $kube_vip ]]; then return 0; fi
  interface=$(ip -o address show to "$ip" | sed -nE '1s/^[0-9]+: ([^ @]+).*/\1/p')
  printf '%s' "$kube_vip" | sed "s|@interface@|$interface|; s|@kubeconfig@|$1|" >"$work/kube-vip.yaml"
  if ! is_same "$work/kube-vip.yaml" "$manifest"; then put "$manifest" 600 <"$work/kube-vip.yaml"; fi
}
