# shellcheck shell=bash
# Removing folders without ever reaching into another mount, a bind mount of the same disk included.

# mounts_in FOLDER: the mount points strictly beneath it, deepest first, each ended by a NUL.
mounts_in() {
  local folder point
  folder=$(realpath -m -- "$1")
  while read -r _ _ _ _ point _; do
    # The kernel writes a space as \040.
    printf -v point '%b' "${point//\\/\\0}"
    [[ $point != "$folder"/* ]] || printf '%s\0' "$point"
  done </proc/self/mountinfo | sort -zr
}

has_mounts() { [[ $(mounts_in "$1" | tr -d '\0') ]]; }

is_mount_point() {
  local path point
  path=$(realpath -m -- "$(dirname "$1")")/${1##*/}
  while IFS= read -rd '' point; do
    [[ $point != "$path" ]] || return 0
  done < <(mounts_in "$(dirname "$1")")
  return 1
}

# Never lazily: a mount that is in use must stay in sight.
unmount_all_in() {
  local point
  while IFS= read -rd '' point; do
    timeout 30 umount -- "$point" || true
  done < <(mounts_in "$1")
  ! has_mounts "$1"
}

# Removes the path, but for any mount in it and the folders that lead there.
remove_tree() {
  local child
  if [[ -L $1 ]]; then
    rm -f -- "$1"
  elif is_mount_point "$1"; then
    echo "Keeping $1, which is a mount point."
  elif has_mounts "$1"; then
    for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do remove_tree "$child"; done
  else
    rm -rf --one-file-system -- "$1"
  fi
}
