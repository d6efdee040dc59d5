# shellcheck shell=bash
# The user's own files that the control plane's settings name. plan/needed_files.py fills these; all may be unset.
declare -A needed_files needed_volumes unmounted_files

# Call it before any component starts with those settings: one that lacks a file only crashes.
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
