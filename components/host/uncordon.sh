# shellcheck shell=bash
# Ends the roll of $target, once the cluster sees it healthy and changed.
: "${scripts:?}" "${target:?}" "${mark:?}" "${record:?}" "${kubernetes_version:?}" "${old_boot?}" "${api_ip?}"
: "${kubeadm_seconds:?}" "${awaits_network:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/static-pods.sh"

is_back() {
  local version boot
  list_nodes admin && is_well "$target" || return
  IFS='|' read -r _ _ version boot _ < <(line_of "$target")
  [[ $version == "v$kubernetes_version" ]] || { echo "$target still reports $version" && return 1; }
  [[ -z $old_boot || $boot != "$old_boot" ]] || { echo "$target has not rebooted" && return 1; }
  [[ -z $api_ip ]] || answers_ok "$(bracketed "$api_ip"):6443/readyz" || { echo "the API server of $target is not ready" && return 1; }
}

begin
say "waiting for $target to be healthy"
eventually "$kubeadm_seconds" is_back || fail "$(tail -n 1 "$work/try"). It stays cordoned: mend it, and run again."
eventually 30 admin annotate node "$target" --overwrite "slipway/rolled=$mark"
eventually 30 uncordon "$target"
report "$record"
