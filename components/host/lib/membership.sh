# shellcheck shell=bash disable=SC2154
# What init and join share. $state/attempt holds the record that kubeadm was last started with, and $state/member
# the record that it finished with.
source "$scripts/lib/footprint.sh"
source "$scripts/lib/files.sh"
source "$scripts/lib/api.sh"

# Pulumi was stopped before it heard that kubeadm had finished, and the stack file may have changed since.
require_same_record() {
  local earlier
  earlier=$(grep -vxF -- "$record" "$state/attempt" | tr '\n' ' ') || true
  [[ -z $earlier ]] || fail "an earlier run got too far to change these: $earlier. Put them back, or destroy the stack."
}

# Moved, never deleted.
set_attempt_aside() {
  local aside path
  say "setting an unfinished attempt aside"
  aside=$state/unfinished/$(date +%s)
  systemctl stop kubelet
  crictl --timeout 60s rmp --all --force || crictl --timeout 60s rmp --all --force
  kubeadm_files | while read -r path; do
    mkdir -p "$aside$(dirname "$path")"
    mv "$path" "$aside$path"
  done
}

start_balancer() {
  bash "$scripts/balancer.sh" set "${control_plane_ips[@]}"
  systemctl enable --quiet --now slipway-balancer slipway-balancer-sync.timer
}

# run_kubeadm VERB ARGUMENT...
run_kubeadm() {
  local error
  say "running kubeadm $1"
  printf '%s\n' "$record" | put "$state/attempt" 600
  timeout $((kubeadm_seconds * 4)) kubeadm "$@" 2>&1 | redact | tee "$work/kubeadm" | show_phases && return
  error=$(grep -m 1 -E '\[ERROR' "$work/kubeadm" || grep -m 1 -E '^error' "$work/kubeadm" || echo "it timed out")
  show_why_it_failed || true
  error=${error#"${error%%[![:space:]]*}"}
  fail "kubeadm $1: ${error:0:400}"
}

# kubeadm only says what it waited for. The cause is in a container's log, or else in the kubelet's.
show_why_it_failed() {
  local name id crashed=
  echo "== diagnosis"
  grep -F '[ERROR' "$work/kubeadm" && return
  for name in etcd kube-{apiserver,controller-manager,scheduler}; do
    [[ -z $(crictl ps --quiet --name "^$name$") ]] || continue
    id=$(crictl ps --quiet --latest --all --name "^$name$")
    [[ -z $id ]] || { crashed=true && crictl logs --tail 3 "$id" 2>&1 | sed "s/^/$name: /"; }
  done
  [[ $crashed ]] || journalctl --unit kubelet --lines 6 --no-pager --output cat
}

show_phases() {
  local line shown=
  while IFS= read -r line; do
    if [[ $line =~ ^\[(certs|kubelet-start|etcd|wait-control-plane|mark-control-plane|addons)\] &&
      $shown != *"${BASH_REMATCH[0]}"* ]]; then
      shown+=${BASH_REMATCH[0]}
      say "kubeadm: ${BASH_REMATCH[1]}"
    fi
    printf '%s\n' "$line"
  done
}

# become_member [KEY=VALUE]...
become_member() {
  local runtime
  read -r _ _ runtime _ < <(containerd --version)
  # kubeadm does not flush what it writes, and this file says that all of it is there.
  sync --file-system /etc/kubernetes /var/lib/kubelet
  printf '%s\n' "$record" "ca=$(ca_hash)" "containerd=${runtime#v}" "$@" | put "$state/member" 600
}
