# shellcheck shell=bash disable=SC2154
# This library waits until the cluster sees $target healthy and changed, after its update.
source "$scripts/lib/nodes.sh"
source "$scripts/lib/static-pods.sh"

is_back() {
  local version boot
  list_nodes admin || return
  is_healthy_node "$target" || return
  IFS='|' read -r _ _ version boot _ < <(line_of "$target")
  if [[ $version != "v$kubernetes_version" ]]; then
    echo "$target still reports $version"
    return 1
  elif [[ $old_boot && $boot == "$old_boot" ]]; then
    echo "$target has not rebooted"
    return 1
  elif [[ $api_ip ]] && ! answers_ok "$(bracketed "$api_ip"):6443/readyz"; then
    echo "the API server of $target is not ready"
    return 1
  fi
}

await_comeback() {
  say "waiting for $target to be healthy"
  eventually "$kubeadm_seconds" is_back || fail "$(tail -n 1 "$work/try"). It stays cordoned: fix it, and run again."
}
