# shellcheck shell=bash disable=SC2154
# This library writes kubeadm's patches, for the node's own kubelet settings and for what only the host can know.
source "$scripts/lib/files.sh"
source "$scripts/lib/resolver.sh"

# write_patch NAME JSON: an empty JSON removes the patch.
write_patch() {
  local file=$config/patches/$1.json
  if [[ $2 ]]; then printf '%s' "$2" | put "$file" 600; else rm -f "$file"; fi
}

is_left_to_us() { [[ " $own_kubelet_keys " != *" $1 "* ]]; }

patch_resolver() {
  local servers path=null
  if ! is_left_to_us resolvConf; then
    write_patch kubeletconfiguration-resolver+merge ''
    return
  fi
  # kubeadm would give every node the file of the first control plane. null means the kubelet's default.
  if [[ $(resolver_file) != /etc/resolv.conf ]]; then path="\"$(resolver_file)\""; fi
  servers=$(usable_nameservers "${cluster_dns[@]}")
  if ((${#upstream_dns[@]} > 0)); then servers=$(printf '%s\n' "${upstream_dns[@]}"); fi
  if [[ $servers ]] && [[ ${upstream_dns[*]} || $servers != "$(nameservers)" ]]; then
    {
      grep -E '^(search|domain|options)\s' "$(resolver_file)" || true
      echo "nameserver ${servers//$'\n'/$'\n'nameserver }"
    } | put "$config/resolv.conf"
    path="\"$config/resolv.conf\""
  fi
  write_patch kubeletconfiguration-resolver+merge "{\"resolvConf\":$path}"
}

# The usual directory of volume plugins is under /usr, and the controller manager would wait for ever for it.
patch_volume_plugins() {
  local directory=/var/lib/kubelet/volumeplugins kubelet='' manager=''
  if [[ ! -w /usr ]]; then
    if is_left_to_us volumePluginDir; then kubelet="{\"volumePluginDir\":\"$directory\"}"; fi
    manager='{"spec":{"volumes":[{"name":"flexvolume-dir",'
    manager+="\"hostPath\":{\"path\":\"$directory\",\"type\":\"DirectoryOrCreate\"}}]}}"
  fi
  write_patch kubeletconfiguration-plugins+merge "$kubelet"
  write_patch kube-controller-manager-plugins+strategic "$manager"
}

# With these flags an API server that is told to stop first leaves the `kubernetes` Service, serves on until every node
# has heard of that, and then ends its watches. Without them it refuses requests at once, and lingers until killed.
# They come before the user's flags, which therefore win. Call this only where the API server starts anyway.
patch_shutdown() {
  local flag operations=''
  for flag in --shutdown-delay-duration=5s --shutdown-watch-termination-grace-period=2s; do
    operations+=",{\"op\":\"add\",\"path\":\"/spec/containers/0/command/1\",\"value\":\"$flag\"}"
  done
  write_patch kube-apiserver-shutdown+json "[${operations#,}]"
}

write_patches() {
  mkdir -p "$config/patches"
  write_patch kubeletconfiguration+merge "$kubelet_patch"
  patch_resolver
  patch_volume_plugins
}
