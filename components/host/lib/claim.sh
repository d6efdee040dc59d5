# shellcheck shell=bash disable=SC2154
# This library claims a host. It records what the host has, so that teardown can leave it so, and then gives it the
# owner file and the scripts.
source "$scripts/lib/files.sh"

own_containerd() {
  systemctl cat containerd.service &>/dev/null || return 0
  echo containerd:installed
  if [[ $(systemctl is-enabled containerd) == enabled ]]; then echo containerd:enabled; fi
  if systemctl is-active --quiet containerd; then echo containerd:active; fi
}

# The files of a cluster that is taken over are not the host's own, or a teardown would leave its data and its keys.
hosts_own() {
  if has_foreign_kubelet; then return 0; fi
  footprint | { grep -vx /var/lib/etcd/member || true; }
  footprint_directories
  own_containerd
}

# $found_owner is the owner that `adopt` allows this state to replace, and is empty without it.
claim_host() {
  if [[ ! -e $state/owner ]]; then
    install -d -m 700 "$state"
    if has_foreign_cluster; then mkdir -p "$takeover"; fi
    put_output "$state/found" 644 hosts_own
  elif ! owns_host && [[ -z $found_owner || $(owner_of_host) != "$found_owner" ]]; then
    return 0
  fi
  # This comes first, so that a host that has the owner file also has the teardown.
  keep_teardown
  # The protection is in this file so that no teardown can know the owner and overlook the protection.
  printf '%s\n' "$owner" ${protection:+"protected=$protection"} | put "$state/owner"
}

# keep_teardown saves a copy for kept-teardown.sh, from scripts that have just arrived.
keep_teardown() {
  if [[ ! -e $scripts/teardown.sh || $scripts == "$home"/* ]]; then return 0; fi
  put_output "$state/teardown.tar.gz" 600 tar -czC "$scripts" teardown.sh lib
}

install_scripts() {
  local directory=$home/scripts/$scripts_id
  if [[ -d $directory ]]; then return 0; fi
  mkdir -p "$home/scripts" "$home/bin"
  rm -rf "$directory.partial"
  cp -r "$scripts" "$directory.partial"
  sync --data "$directory.partial"/*.sh "$directory.partial"/*/*
  mv "$directory.partial" "$directory"
}
