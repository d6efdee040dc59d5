# shellcheck shell=bash disable=SC2154
# What init and join share. $state/attempt holds the record that kubeadm was last started with, and $state/member
# the record that it finished with.
source "$scripts/lib/api.sh"
source "$scripts/lib/kubeadm.sh"
source "$scripts/lib/records.sh"

# Pulumi was stopped before it heard how far kubeadm got, and the stack file may have changed since. Settings that
# can change are reported as they were, so that the next run rolls them.
require_same_record() {
  local key earlier
  for key in $fixed_keys; do
    earlier=$(grep "^$key=" "$state/attempt") || continue
    grep -qxF -- "$earlier" <<<"$record" || fail "an earlier run got too far to change $earlier. Put that back."
  done
}

note_attempt() { printf '%s\n' "$record" | put "$state/attempt" 600; }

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
  [[ $has_balancer == true ]] || return 0
  bash "$scripts/balancer.sh" set "${control_plane_ips[@]}"
  systemctl enable --quiet --no-reload --now slipway-balancer slipway-balancer-sync.timer
}

become_member() {
  # kubeadm does not flush what it writes, and this file says that all of it is there.
  sync --file-system /etc/kubernetes /var/lib/kubelet
  note_files
  printf '%s\n' "$(<"$state/attempt")" "$this_run" "ca=$(ca_hash)" | put "$state/member" 600
}

report_membership() { report "$(member_record)" "$this_run"; }
