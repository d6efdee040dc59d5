# shellcheck shell=bash disable=SC2154
# kubeadm's patches: the node's own kubelet settings, and what only the host can know.
source "$scripts/lib/files.sh"
source "$scripts/lib/resolver.sh"

# write_patch NAME JSON: none for an empty text.
write_patch() { if [[ $2 ]]; then printf '%s' "$2" | put "$config/patches/$1.json" 600; else rm -f "$config/patches/$1.json"; fi; }

is_left_to_us() { [[ " $own_kubelet_keys " != *" $1 "* ]]; }

patch_resolver() {
  local servers patch=
  servers=$(usable_nameservers "${cluster_dns[@]}")
  ((${#upstream_dns[@]} == 0)) || servers=$(printf '%s\n' "${upstream_dns[@]}")
  if is_left_to_us resolvConf && [[ $servers ]] && [[ ${upstream_dns[*]} || $servers != "$(nameservers)" ]]; then
    { grep -E '^(search|domain|options)\s' "$(resolver_file)" || true; echo "nameserver ${servers//$'\n'/$'\n'nameserver }"; } |
      put "$config/resolv.conf"
    patch="{\"resolvConf\":\"$config/resolv.conf\"}"
  fi
  write_patch kubeletconfiguration-resolver+merge "$patch"
}

# The usual folder of volume plugins is under /usr, and the controller manager would wait for ever for it.
patch_volume_plugins() {
  local folder=/var/lib/kubelet/volumeplugins kubelet='' manager=''
  if [[ ! -w /usr ]]; then
    ! is_left_to_us volumePluginDir || kubelet="{\"volumePluginDir\":\"$folder\"}"
    manager="{\"spec\":{\"volumes\":[{\"name\":\"flexvolume-dir\",\"hostPath\":{\"path\":\"$folder\",\"type\":\"DirectoryOrCreate\"}}]}}"
  fi
  write_patch kubeletconfiguration-plugins+merge "$kubelet"
  write_patch kube-controller-manager-plugins+strategic "$manager"
}

write_patches() {
  mkdir -p "$config/patches"
  write_patch kubeletconfiguration+merge "$kubelet_patch"
  patch_resolver
  patch_volume_plugins
}
