#!/usr/bin/env bash
# boot.sh DIRECTORY BASE is process 1 of a new lab host. It puts the host's root together and starts systemd.
set -euo pipefail
directory=$1 base=$2 root=$1/root

mount_root() {
  mount -t overlay overlay -o "lowerdir=$base,upperdir=$directory/disk,workdir=$directory/work" "$root"
  # containerd cannot put overlays on an overlay.
  mount --bind "$directory/var" "$root/var"
  mount -t proc proc "$root/proc"
  mount -t sysfs -o ro sysfs "$root/sys"
  mount -t tmpfs -o mode=755 tmpfs "$root/run"
}

mount_devices() {
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  cp -a /dev/{null,zero,full,random,urandom,tty,kmsg} "$root/dev/"
  mkdir "$root"/dev/{pts,shm}
  mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
  ln -s /proc/self/fd "$root/dev/fd"
}

# privatise PATH: covers /proc/PATH with a file of the host's own, filled from stdin.
privatise() {
  local copy=$root/run/proc.${1//\//.}
  cat >"$copy"
  mount --bind "$copy" "$root/proc/$1"
}

# Only net.* belongs to a namespace. A node gets copies of the machine-wide settings that it must write.
shield_the_machine() {
  local setting
  mount --bind "$root/proc/sys" "$root/proc/sys"
  mount --bind "$root/proc/sys/net" "$root/proc/sys/net"
  mount -o remount,bind,ro "$root/proc/sys"
  for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_*}} \
    /proc/sys/fs/inotify/*; do
    if [[ -e $setting ]]; then privatise "${setting#/proc/}" <"$setting"; fi
  done
  privatise sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
  head -n 1 /proc/swaps | privatise swaps
  # Hosts that share a product_uuid look like clones.
  if [[ -d /sys/devices/virtual/dmi ]]; then mount -t tmpfs -o ro tmpfs "$root/sys/devices/virtual/dmi"; fi
}

mount_cgroups() {
  local top=$root/sys/fs/cgroup controllers name
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    mount -t cgroup2 cgroup2 "$top"
    return
  fi
  mount -t tmpfs -o mode=755 tmpfs "$top"
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    if [[ ! -d /sys/fs/cgroup/${name:=unified} ]]; then continue; fi
    mkdir "$top/$name"
    case $controllers in
      "") mount -t cgroup2 cgroup2 "$top/$name" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$top/$name" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$top/$name" ;;
    esac
  done </proc/self/cgroup
}

start_systemd() {
  cd "$root"
  mkdir -p .machine
  pivot_root . .machine
  hash -r
  umount -l /.machine
  mount --make-rshared /
  exec env -i container=slipway-lab /lib/systemd/systemd
}

mount_root
mount_devices
shield_the_machine
mount_cgroups
start_systemd
