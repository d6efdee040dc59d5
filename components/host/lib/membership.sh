# shellcheck shell=bash disable=SC2154
# What init and join share. $state/attempt holds the record that kubeadm was last started with, and $state/member
# the record that it finished with.
source "$scripts/lib/api.sh"
source "$scripts/lib/kubeadm.sh"
source "$scripts/lib/kubelet-client.sh"
source "$scripts/lib/records.sh"
source "$scripts/lib/restored-files.sh"

# Pulumi was stopped before it heard how far kubeadm got, and the stack file may have changed since. Settings that
# can change are reported as they were, so that the next run rolls them.
require_same_record() {
  local key earlier file=$state/member
  [[ -e $file ]] || file=$state/attempt
  for key in $fixed_keys; do
    earlier=$(grep "^$key=" "$file") || continue
    grep -qxF -- "$earlier" <<<"$record" || fail "an earlier run got too far to change $earlier. Put that back."
  done
}

note_attempt() { printf '%s\n' "$record" | put "$state/attempt" 600; }

# Whether kubeadm has finished here. Only then are checksums noted, so a host that has them may be a live node even if
# its record is gone, through a power cut or by hand. Its record is written again, and nothing is set aside.
has_finished() {
  if [[ ! -e $state/member && -e $state/attempt && -e $state/checksums && -e /etc/kubernetes/pki/ca.crt ]]; then
    say "kubeadm has finished here before"
    write_member_record
  fi
  [[ -e $state/member ]]
}

# Preflight refuses such a host, but flags can skip it, and a reset that stopped half-way leaves one behind.
refuse_unknown_data() {
  local found
  [[ ! -e $state/attempt ]] || return 0
  found=$(existing /var/lib/etcd/member /etc/kubernetes/{pki/ca.key,kubelet.conf})
  if [[ $found ]]; then
    fail "it has ${found%%$'\n'*} of another cluster. If a pulumi destroy stopped half-way, run it to its end."
  fi
}

# Moved, never deleted. The encryption keys go along, since they belong to that etcd data and no other.
set_attempt_aside() {
  local aside path
  mkdir -p "$state/unfinished"
  aside=$(mktemp -d "$state/unfinished/$(date +%s).XXXX")
  say "setting an unfinished attempt aside, in $aside"
  systemctl stop kubelet
  crictl --timeout 60s rmp --all --force || crictl --timeout 60s rmp --all --force
  {
    kubeadm_files
    existing /etc/kubernetes/slipway/encryption.yaml
    unedited_restored_files
    existing "$restored_list" "$config/restored"
  } >"$work/to-move"
  while read -r path; do
    [[ -e $path || -L $path ]] || continue
    mkdir -p "$aside$(dirname "$path")"
    mv "$path" "$aside$path"
  done <"$work/to-move"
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
  write_member_record
}

write_member_record() { printf '%s\n' "$(<"$state/attempt")" "$this_run" "ca=$(ca_hash)" | put "$state/member" 600; }

report_membership() {
  local files
  files=$(pack_restored_files)
  report "$(member_record)" "$this_run" "kubeletExpires=$(kubelet_expiry)"
  if [[ $has_balancer == true ]]; then report "balancesTo=$(balanced_to "${control_plane_ips[@]}")"; fi
  if [[ $files ]]; then report "restoredBytes=${#files}"; fi
}
