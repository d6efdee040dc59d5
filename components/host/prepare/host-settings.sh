# shellcheck shell=bash
# This step gives a host its data directories, files, packages and kernel modules. It restarts nothing.
# $files has "MODE BASE64" by path, and $flag_files has BASE64.
: "${scripts:?}" "${found_owner?}" "${protection?}" "${package_seconds:?}"
declare -a modules proxy
declare -A files flag_files packages data_directories
source "$scripts/lib/step.sh"
source "$scripts/lib/claim.sh"
source "$scripts/lib/data-directories.sh"
source "$scripts/lib/host-files.sh"
source "$scripts/lib/packages.sh"

converge_files() {
  local path
  read_written_files
  for path in "${!written[@]}"; do
    if [[ ! ${files[$path]+set} ]]; then take_back_host_file "$path"; fi
  done
  remove_new_directories
  for path in "${!files[@]}"; do
    base64 -d <<<"${files[$path]#* }" >"$work/file"
    write_host_file "$path" "${files[$path]%% *}" "$work/file"
  done
}

# A file stays while a manifest names it, or one that a failed update would put back.
converge_flag_files() {
  local path
  for path in "${!flag_files[@]}"; do
    mkdir -p "${path%%/slipway-files/*}"
    make_private_directory "${path%/*}"
    put_output "$path" 600 base64 -d <<<"${flag_files[$path]}"
  done
  for path in /etc/kubernetes/slipway-files/*/* /etc/kubernetes/pki/etcd/slipway-files/*; do
    if [[ ! ${flag_files[$path]+set} ]] && ! grep -qrsF -- "${path##*/}" /etc/kubernetes/manifests "$state/undo"; then
      rm -f "$path"
    fi
  done
}

load_more_modules() {
  local name list=/etc/modules-load.d/slipway-more.conf
  for name in "${modules[@]}"; do
    if [[ ! -d /sys/module/${name//-/_} ]] && ! modprobe "$name"; then
      fail "the kernel cannot load $name of hosts.kernelModules. Add its package to hosts.packages, or remove it."
    fi
  done
  if ((${#modules[@]} > 0)); then printf '%s\n' "${modules[@]}" | put $list; else rm -f $list; fi
}

lock
claim_host
begin
for name in containerd etcd kubelet; do mount_data_directory $name "${data_directories[$name]:-}"; done
# Files come before packages, since one may be a repository's.
converge_files
converge_flag_files
install_packages
load_more_modules
report "keptEdits=$(cat "$work/kept-edits" 2>/dev/null | paste -sd ' ' || true)"
