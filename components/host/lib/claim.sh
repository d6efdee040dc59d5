# shellcheck shell=bash disable=SC2154
# Taking a host: noting what it has, so that teardown can leave it so, and giving it the owner file and the scripts.
source "$scripts/lib/files.sh"

own_containerd() {
  systemctl cat containerd.service &>/dev/null || return 0
  echo containerd:installed
  [[ $(systemctl is-enabled containerd) != enabled ]] || echo containerd:enabled
  ! systemctl is-active --quiet containerd || echo containerd:active
}

# $found_owner is the owner that `adopt` allows this state to replace, and is empty without it.
claim_host() {
  if [[ ! -e $state/owner ]]; then
    install -d -m 700 "$state"
    { footprint && footprint_folders && own_containerd; } | put "$state/found"
  elif ! owns_host && [[ -z $found_owner || $(owner_of_host) != "$found_owner" ]]; then
    return 0
  fi
  # Before the owner file, so that a host that has the one has the other.
  keep_teardown
  # The protection is in this file so that no teardown can know the owner and overlook the protection.
  printf '%s\n' "$owner" ${protection:+"protected=$protection"} | put "$state/owner"
}

# For kept-teardown.sh, from scripts that have just arrived.
keep_teardown() {
  [[ -e $scripts/teardown.sh && $scripts != "$home"/* ]] || return 0
  put_output "$state/teardown.tar.gz" 600 tar -czC "$scripts" teardown.sh lib
}

install_scripts() {
  local folder=$home/scripts/$scripts_id
  [[ ! -d $folder ]] || return 0
  mkdir -p "$home/scripts" "$home/bin"
  rm -rf "$folder.partial"
  cp -r "$scripts" "$folder.partial"
  sync "$folder.partial"/*.sh "$folder.partial"/*/*
  mv "$folder.partial" "$folder"
}
