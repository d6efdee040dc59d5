# shellcheck shell=bash disable=SC2154
# containerd: its config, its registry mirrors and its images.
source "$scripts/lib/artifacts.sh"

kubeadm_images() { "$(staged kubeadm)/bin/kubeadm" config images list --kubernetes-version "v$kubernetes_version"; }

# containerd reads these at each pull, so they need no restart.
configure_mirrors() {
  local registry folder
  for registry in "${!registry_mirrors[@]}"; do
    printf '%s' "${registry_mirrors[$registry]}" | put "$config/registries/$registry/hosts.toml"
  done
  for folder in "$config"/registries/*; do
    [[ ${registry_mirrors[${folder##*/}]:-} ]] || rm -rf "$folder"
  done
}

containerd_toml() {
  local pause
  # kubeadm is the authority on the pause image: containerd's own default is another.
  pause=$(kubeadm_images | grep /pause:)
  printf '%s\n[plugins."io.containerd.cri.v1.images".pinned_images]\nsandbox = "%s"\n' "$containerd_config" "$pause"
}

check_containerd_config() {
  containerd_toml >"$work/containerd.toml"
  "$(staged containerd)/bin/containerd" --config "$work/containerd.toml" config dump >/dev/null ||
    fail "containerd does not run here, or refuses slipway:containerd.config."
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
    timeout "$download_seconds" "${@:2}" >/dev/null && return
    sleep "$attempt"
  done
  fail "cannot pull $1. Check the host's network, or set mirror.registries."
}

pull() { crictl inspecti --quiet "$1" >/dev/null 2>&1 || with_retries "$1" crictl pull "$1"; }

# In a containerd namespace that the kubelet's garbage collection never sees.
pull_balancer() {
  [[ $(ctr --namespace slipway images check --quiet "name==\"$1\"") ]] ||
    with_retries "$1" ctr --namespace slipway images pull --local --hosts-dir "$config/registries" "$1"
}

pull_images() {
  local listed image pids=()
  listed=$(kubeadm_images)
  # CoreDNS may run anywhere.
  [[ $role == control-plane ]] || listed=$(grep -E '/(pause|kube-proxy|coredns):' <<<"$listed")
  for image in $listed; do
    pull "$image" &
    pids+=($!)
  done
  pull_balancer "$balancer_image" &
  wait_for_jobs "${pids[@]}" $!
}
