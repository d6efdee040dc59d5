# shellcheck shell=bash disable=SC2154
# This library mounts each directory of hosts.dataDirs at the usual path. CSI drivers and log collectors count on those
# paths. containerd and the kubelet require the mounts, so that neither starts on an empty directory.
source "$scripts/lib/files.sh"

# data_directory_of NAME: prints the directory that Slipway has mounted at /var/lib/NAME, if any.
data_directory_of() {
  local unit=/etc/systemd/system/var-lib-$1.mount
  if grep -qsF '(Slipway)' "$unit"; then value_in "$unit" What; fi
}

has_content() {
  local path
  for path in "$1"/* "$1"/.[!.]*; do
    if [[ $path != */lost+found ]]; then return 0; fi
  done
  return 1
}

# mount_data_directory NAME DIRECTORY_OR_NOTHING
mount_data_directory() {
  local current usual=/var/lib/$1 unit=var-lib-$1.mount
  current=$(data_directory_of "$1")
  if [[ $current && $current != "$2" ]]; then
    fail "an earlier run has put $1's data in $current. Put that back as hosts.dataDirs.$1, or remove the node first."
  elif [[ -z $2 ]]; then
    return 0
  elif [[ -z $current ]]; then
    if has_content "$usual" || grep -qF " $usual " /proc/self/mountinfo; then
      fail "$usual is in use, and hosts.dataDirs.$1 would hide what it holds. Empty and unmount it, or remove that key."
    elif has_content "$2"; then
      fail "hosts.dataDirs.$1 is $2, which is not empty, and a reset would delete from it. Name an empty directory."
    fi
    mkdir -p "$2"
    # The mount leaves its source's peer group, or each volume of a pod would be mounted under both paths.
    printf '%s\n' '[Unit]' "Description=The data of $1 (Slipway)" DefaultDependencies=no "RequiresMountsFor=$2" \
      'Before=containerd.service kubelet.service umount.target' Conflicts=umount.target \
      '[Mount]' "What=$2" "Where=$usual" Type=none Options=bind,private,shared \
      '[Install]' 'RequiredBy=containerd.service kubelet.service' | put "/etc/systemd/system/$unit"
  fi
  systemctl enable --quiet --now "$unit" || fail "$2 cannot be mounted at $usual. See systemctl status $unit."
}

# The directories stay, with whatever a reset does not delete.
unmount_data_directories() {
  local name
  for name in containerd etcd kubelet; do
    if [[ -z $(data_directory_of $name) ]]; then continue; fi
    systemctl disable --quiet --now "var-lib-$name.mount"
    if grep -qF " /var/lib/$name " /proc/self/mountinfo; then
      fail "/var/lib/$name is still in use, so it stays mounted. End what uses it, and run again."
    fi
    rm "/etc/systemd/system/var-lib-$name.mount"
  done
}
