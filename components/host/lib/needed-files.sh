# shellcheck shell=bash disable=SC2154
# This library checks the user's own files that the control plane's settings name. It reads the maps $needed_files,
# $needed_volumes and $unmounted_files, which may be unset.

# A step calls this before any component starts with those settings, since one that lacks a file only crashes.
require_needed_files() {
  local path remedy="Put it on every control plane, or change that key."
  for path in "${!unmounted_files[@]}"; do
    fail "${unmounted_files[$path]} names $path, which is not mounted into that component." \
      "Add it under extraVolumes, or put the file in /etc/kubernetes/pki/etcd if it is for etcd."
  done
  for path in "${!needed_files[@]}"; do
    if [[ ! -e $path || -d $path ]]; then
      fail "${needed_files[$path]} needs the file $path, which this host does not have. $remedy"
    fi
  done
  for path in "${!needed_volumes[@]}"; do
    if [[ ! -e $path ]]; then fail "${needed_volumes[$path]} needs $path, which this host does not have. $remedy"; fi
  done
}
