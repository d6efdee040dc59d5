# shellcheck shell=bash disable=SC2154
# This library runs kubeadm, shows its progress, and says why it failed.
source "$scripts/lib/patches.sh"

# run_kubeadm VERB ARGUMENT...
run_kubeadm() {
  local deadline=$((SECONDS + 30))
  say "running kubeadm $1"
  until timeout $((kubeadm_seconds * 4)) kubeadm "$@" 2>&1 | redact | tee "$work/kubeadm" | show_phases; do
    if ((SECONDS >= deadline)) || ! could_not_read_settings; then fail_with_kubeadm_error "$1"; fi
    sleep 1
  done
}

# A load balancer may send kubeadm to an API server that is starting, and knows no token or role yet. kubeadm 1.34 then
# gives up at once. This is the first read of a join or an upgrade, so nothing has changed.
could_not_read_settings() { grep -qE 'unable to fetch the kubeadm-config|FATAL: failed to get ' "$work/kubeadm"; }

fail_with_kubeadm_error() {
  local error
  error=$(grep -m 1 -E '\[ERROR' "$work/kubeadm" || grep -m 1 -E '^error' "$work/kubeadm" || echo "it timed out")
  show_why_it_failed || true
  error=${error#"${error%%[![:space:]]*}"}
  fail "kubeadm $1: ${error:0:400}"
}

# kubeadm only says what it waited for. The cause is in a container's log, or else in the kubelet's.
show_why_it_failed() {
  local name id crashed=
  echo "== diagnosis"
  if grep -F '[ERROR' "$work/kubeadm"; then return 0; fi
  for name in etcd kube-{apiserver,controller-manager,scheduler}; do
    if [[ $(crictl ps --quiet --name "^$name$") ]]; then continue; fi
    id=$(crictl ps --quiet --latest --all --name "^$name$")
    if [[ $id ]]; then
      crashed=true
      crictl logs --tail 3 "$id" 2>&1 | sed "s/^/$name: /"
    fi
  done
  if [[ -z $crashed ]]; then journalctl --unit kubelet --lines 6 --no-pager --output cat; fi
}

show_phases() {
  local line shown=
  while IFS= read -r line; do
    if [[ $line =~ ^\[(certs|kubelet-start|etcd|wait-control-plane|mark-control-plane|addons|upgrade/[a-z-]+)\] &&
      $shown != *"${BASH_REMATCH[0]}"* ]]; then
      shown+=${BASH_REMATCH[0]}
      say "kubeadm: ${BASH_REMATCH[1]}"
    fi
    printf '%s\n' "$line"
  done
}
