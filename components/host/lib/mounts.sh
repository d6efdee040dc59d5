# shellcheck shell=bash
# This library removes directories without reaching into another mount, not even a bind mount of the same disk.

# mounts_in DIRECTORY: prints the mount points strictly beneath it, deepest first, each ended by a NUL.
mounts_in() {
  local directory point
  directory=$(realpath -m -- "$1")
  while read -r _ _ _ _ point _; do
    # The kernel writes a space as \040.
    printf -v point '%b' "${point//\\/\\0}"
    if [[ $point == "$directory"/* ]]; then printf '%s\0' "$point"; fi
  done </proc/self/mountinfo | sort -zr
}

has_mounts() { [[ $(mounts_in "$1" | tr -d '\0') ]]; }

is_mount_point() {
  local path point
  path=$(realpath -m -- "$(dirname "$1")")/${1##*/}
  while IFS= read -rd '' point; do
    if [[ $point == "$path" ]]; then return 0; fi
  done < <(mounts_in "$(dirname "$1")")
  return 1
}

# No unmount is lazy, since a mount that is in use must stay visible.
unmount_all_in() {
  local point
  while IFS= read -rd '' point; do
    timeout 30 umount -- "$point" || true
  done < <(mounts_in "$1")
  ! has_mounts "$1"
}

# remove_tree removes the path, but for any mount in it and the directories that lead there.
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
