# shellcheck shell=bash disable=SC2154
# The steps that join a host share this library. $state/attempt holds the record that kubeadm was last started with,
# and $state/member the record that it finished with.
source "$scripts/lib/api.sh"
source "$scripts/lib/bundles.sh"
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/kubeadm.sh"
source "$scripts/lib/kubelet-client.sh"
source "$scripts/lib/records.sh"
source "$scripts/lib/restored-files.sh"

# Pulumi was stopped before it heard how far kubeadm got, and the stack file may have changed since. Settings that
# can change are reported as they were, so that the next run updates them.
require_same_record() {
  local key earlier file=$state/member
  if [[ ! -e $file ]]; then file=$state/attempt; fi
  for key in $fixed_keys; do
    earlier=$(grep "^$key=" "$file") || continue
    grep -qxF -- "$earlier" <<<"$record" || fail "an earlier run got too far to change $earlier. Put that back."
  done
}

kubelet_is_known() { [[ -s /var/lib/kubelet/pki/kubelet-client-current.pem && -s /etc/kubernetes/kubelet.conf ]]; }

note_attempt() { printf '%s\n' "$record" | put "$state/attempt" 600; }

# has_finished says whether kubeadm has finished here. Only then are checksums recorded, so a host that has them may be
# a live node even if its record was lost in a power cut or deleted. The record is then written again.
has_finished() {
  if [[ ! -e $state/member && -e $state/attempt && -e $state/checksums && -e /etc/kubernetes/pki/ca.crt ]]; then
    say "kubeadm has finished here before"
    write_node_record
  fi
  [[ -e $state/member ]]
}

# Preflight refuses such a host, but flags can skip it, and an interrupted reset leaves one behind.
refuse_unknown_data() {
  local found
  if [[ -e $state/attempt ]]; then return 0; fi
  found=$(existing /var/lib/etcd/member /etc/kubernetes/{pki/ca.key,kubelet.conf})
  if [[ $found ]]; then
    fail "it has ${found%%$'\n'*} of another cluster. If a pulumi destroy was interrupted, run it to its end."
  fi
}

remove_pods_but_etcd() {
  local id all etcd
  all=$(crictl pods --quiet)
  etcd=$(crictl pods --quiet --name "^etcd-$node$")
  for id in $all; do
    if grep -qxF "$id" <<<"$etcd"; then continue; fi
    crictl --timeout 60s rmp --force "$id" || crictl --timeout 60s rmp --force "$id"
  done
}

# The files are moved, never deleted. The encryption keys go along, since they belong to that etcd data and no other.
# A separate etcd may vote already, and hold objects. So it stays, and with it all that those objects need.
set_attempt_aside() {
  local aside path
  mkdir -p "$state/unfinished"
  aside=$(mktemp -d "$state/unfinished/$(date +%s).XXXX")
  say "setting an unfinished attempt aside, in $aside"
  systemctl stop kubelet
  if [[ -e $config/authorities ]] || etcd_is_separate; then
    remove_pods_but_etcd
    kubeadm_files | { grep -vE 'etcd|/(front-proxy-ca|sa)\.' || true; } >"$work/to-move"
    if [[ -e $config/authorities ]]; then sed -i '\,/pki/ca[-.],d' "$work/to-move"; fi
  else
    crictl --timeout 60s rmp --all --force || crictl --timeout 60s rmp --all --force
    {
      kubeadm_files
      existing /etc/kubernetes/slipway/encryption.yaml
      unedited_restored_files
      existing "$restored_list" "$config/restored"
    } >"$work/to-move"
  fi
  while read -r path; do
    if [[ ! -e $path && ! -L $path ]]; then continue; fi
    mkdir -p "$aside$(dirname "$path")"
    mv "$path" "$aside$path"
  done <"$work/to-move"
}

start_load_balancer() {
  if [[ $has_balancer == false ]]; then return 0; fi
  bash "$scripts/balancer.sh" set "${control_plane_ips[@]}"
  systemctl enable --quiet --no-reload --now slipway-balancer slipway-balancer-sync.timer
}

mark_as_joined() {
  spread_bundle
  # kubeadm does not flush what it writes, and this file says that all of it is there.
  sync --file-system /etc/kubernetes /var/lib/kubelet
  record_checksums
  write_node_record
}

write_node_record() { printf '%s\n' "$(<"$state/attempt")" "$this_run" "ca=$(ca_hash)" | put "$state/member" 600; }

report_joined_node() {
  local files
  files=$(pack_restored_files)
  report "$(node_record)" "$this_run" "kubeletExpires=$(kubelet_expiry)"
  if [[ $has_balancer == true ]]; then report "balancesTo=$(balanced_to "${control_plane_ips[@]}")"; fi
  if [[ $files ]]; then report "restoredBytes=${#files}"; fi
}
