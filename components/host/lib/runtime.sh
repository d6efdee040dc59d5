# shellcheck shell=bash disable=SC2154
# This library handles containerd's config, its registry mirrors and its images, and the kubelet's flags.
source "$scripts/lib/artifacts.sh"
source "$scripts/lib/capabilities.sh"

kubeadm_images() {
  if [[ ! -s $work/images ]]; then
    "$(staged kubeadm)/bin/kubeadm" config images list --kubernetes-version "v$kubernetes_version" \
      >"$work/listed" || return
    mv "$work/listed" "$work/images" || return
  fi
  cat "$work/images"
}

hosts_toml() {
  local login=$config/secrets/registry-$1
  printf '%s' "${registry_mirrors[$1]}" || return
  if [[ -e $login ]]; then cat "$login"; fi
}

# containerd reads these at each pull, so they need no restart.
configure_mirrors() {
  local registry directory
  if [[ $mirror_ca ]]; then
    printf '%s' "$mirror_ca" | put "$config/mirror-ca.crt"
  else
    rm -f "$config/mirror-ca.crt"
  fi
  for registry in "${!registry_mirrors[@]}"; do
    put_output "$config/registries/$registry/hosts.toml" 600 hosts_toml "$registry"
  done
  for directory in "$config"/registries/*; do
    if [[ -z ${registry_mirrors[${directory##*/}]:-} ]]; then rm -rf "$directory"; fi
  done
}

containerd_toml() {
  local pause settings=$containerd_config drop_ins=(/etc/containerd/conf.d/*.toml)
  # kubeadm is the authority on the pause image: containerd's own default is another.
  pause=$(kubeadm_images | grep /pause:) || return
  # The images and containers of the host's own containerd stay as they are.
  if was_found containerd:installed; then echo 'root = "/var/lib/containerd/slipway"'; fi
  # containerd reads conf.d only if its config says so, although `containerd config dump` always shows it.
  if ((${#drop_ins[@]} > 0)); then
    if [[ $'\n'$settings != *$'\nimports = ['* ]]; then settings=$'imports = []\n'$settings; fi
    settings=${settings/'imports = ['/'imports = ["/etc/containerd/conf.d/*.toml",'}
  fi
  printf '%s\n[plugins."io.containerd.cri.v1.images".pinned_images]\nsandbox = "%s"\n' "$settings" "$pause"
}

# curl would trust the mirror's CA in place of the system's, so it gets a file with both.
trust_the_mirror() {
  local bundle
  if [[ -z $mirror_ca ]]; then return 0; fi
  bundle=$(existing /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem |
    sed -n 1p)
  cat "${bundle:-/dev/null}" - <<<$'\n'"$mirror_ca" >"$work/trusted.pem"
}

# This drop-in sorts last, since those of the host's own containerd apply to Slipway's unit too.
write_containerd_drop_in() {
  {
    printf '%s\n' '[Service]' "EnvironmentFile=-$config/proxy.env"
    if was_found containerd:installed; then printf '%s\n' ExecStart= "ExecStart=$home/bin/containerd"; fi
  } | put /etc/systemd/system/containerd.service.d/zz-slipway.conf
}

# The load balancer's second port is for pods that another tool has set up to call localhost.
write_local_port() {
  if [[ -z $local_port ]]; then return 0; fi
  printf '%s\n' 'frontend local' "  bind 127.0.0.1:$local_port" '  default_backend control-planes' |
    put "$config/balancer/15-local-port.cfg"
}

kubelet_flags_file=/etc/systemd/system/kubelet.service.d/slipway-flags.conf

write_kubelet_flags() {
  if [[ $kubelet_flags || -e $kubelet_flags_file ]]; then
    printf '%s' "$kubelet_flags" | put "$kubelet_flags_file" 600
  fi
}

plugins_in() { sed -nE "s/^ *\[plugins\.['\"]([^'\"]+)['\"].*/\1/p" | sort -u; }

# containerd only warns of a key that it does not know, and says nothing of such a plugin.
unknown_containerd_keys() {
  printf '%s' "$containerd_config" >"$work/stack.toml"
  "$1" --config "$work/stack.toml" config dump 2>&1 >/dev/null |
    sed -nE '/Ignoring unknown key/s/.* key=("[^"]*"|[^ ]+).*/\1/p' | tr -d '"' | tr ' ' .
  "$1" config default | plugins_in >"$work/plugins"
  plugins_in <"$work/stack.toml" | grep -vxFf "$work/plugins" | sed 's/^/plugins./' || true
}

check_containerd_config() {
  local containerd unknown
  containerd=$(staged containerd)/bin/containerd
  containerd_toml >"$work/containerd.toml"
  "$containerd" --config "$work/containerd.toml" config dump >/dev/null ||
    fail "containerd does not run here, or refuses slipway:containerd.config or a file in /etc/containerd/conf.d."
  unknown=$(unknown_containerd_keys "$containerd" | sort -u)
  if [[ $unknown ]]; then
    fail "containerd would ignore these keys of slipway:containerd.config: ${unknown//$'\n'/, }." \
      "Fix or remove them. \`containerd config default\` lists the keys that it knows."
  fi
}

start_containerd() {
  if ! systemctl "$1" containerd || ! eventually 30 crictl info; then
    journalctl --unit containerd --lines 8 --no-pager --output cat || true
    fail "containerd did not start."
  fi
}

# with_retries IMAGE COMMAND...
with_retries() {
  local attempt
  for attempt in 1 2 3; do
    if timeout "$download_seconds" "${@:2}" >/dev/null; then return 0; fi
    sleep "$attempt"
  done
  fail "cannot pull $1. Check the host's network, or set mirror.registries."
}

login_for() { cat "$config/secrets/login-${1%%/*}" 2>/dev/null || true; }

pull() {
  if crictl inspecti --quiet "$1" >/dev/null 2>&1; then return 0; fi
  if proxy_is_current && ! has_foreign_kubelet; then
    CRICTL_AUTH=$(login_for "$1") with_retries "$1" crictl pull "$1"
  else
    # containerd has the old proxy or mirrors until its node's update, which may need this image.
    with_proxy with_retries "$1" ctr --namespace k8s.io images pull --local --hosts-dir "$config/registries" "$1"
  fi
}

# The load balancer's image is in a containerd namespace that the kubelet's garbage collection never sees.
pull_load_balancer() {
  if [[ $(ctr --namespace slipway images check --quiet "name==\"$1\"") ]]; then return 0; fi
  if [[ $(login_for "$1") ]]; then
    # ctr takes a password only on its command line.
    pull "$1"
    ctr --namespace k8s.io images export --local - "$1" | ctr --namespace slipway images import --local - >/dev/null
  else
    with_proxy with_retries "$1" ctr --namespace slipway images pull --local --hosts-dir "$config/registries" "$1"
  fi
}

pull_images() {
  local listed image needed=pause pids=()
  listed=$(kubeadm_images)
  # CoreDNS may run on any Node.
  if has_node_object; then needed+='|kube-proxy|coredns'; fi
  if runs_etcd; then needed+='|etcd'; fi
  if ! runs_api_server; then listed=$(grep -E "/($needed):" <<<"$listed"); fi
  for image in $listed "${more_images[@]}"; do
    pull "$image" &
    pids+=($!)
  done
  if [[ $balancer_image ]]; then
    pull_load_balancer "$balancer_image" &
    pids+=($!)
  fi
  wait_for_jobs "${pids[@]}"
}
