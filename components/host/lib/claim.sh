# shellcheck shell=bash disable=SC2154
# Taking a host: noting what it has, so that teardown can leave it so, and writing the marker.
source "$scripts/lib/files.sh"

own_containerd() {
  systemctl cat containerd.service &>/dev/null || return 0
  echo containerd:installed
  [[ $(systemctl is-enabled containerd) != enabled ]] || echo containerd:enabled
  ! systemctl is-active --quiet containerd || echo containerd:active
}

claim_host() {
  if [[ -e $state/owner ]]; then
    # Preflight found the marker to be of this stack, from a state that was lost.
    [[ $(<"$state/owner") == "$found_owner" ]] || return 0
  else
    install -d -m 700 "$state"
    { footprint && footprint_folders && own_containerd; } | put "$state/found"
  fi
  echo "$owner" | put "$state/owner"
}
