# shellcheck shell=bash disable=SC2154
# This library writes the files of hosts.files, and takes them back. A file that the host had before is kept, and
# returns. An edit made by hand is copied to a directory that outlasts a reset.
source "$scripts/lib/files.sh"

host_files=$state/host-files
edited_host_files=/var/backups/slipway/edited
# By path, the checksum of what Slipway wrote.
declare -A written=()

read_written_files() {
  local sum path
  if [[ ! -e $host_files/written ]]; then return 0; fi
  while IFS= read -r path; do
    sum=${path%% *}
    written[${path#* }]=$sum
  done <"$host_files/written"
}

list_written_files() {
  local path
  for path in "${!written[@]}"; do printf '%s %s\n' "${written[$path]}" "$path"; done
}

sum_of() { if [[ -f $1 ]]; then sha256sum <"$1" | cut -d ' ' -f 1; fi; }

# keep_if_edited PATH [SUM]: a file that has the wanted SUM already holds nothing to lose.
keep_if_edited() {
  local sum
  sum=$(sum_of "$1")
  if [[ -z $sum || $sum == "${written[$1]}" || $sum == "${2:-}" ]]; then return 0; fi
  make_private_directory "$edited_host_files"
  put "$edited_host_files$1.${sum:0:8}" 600 <"$1"
  say "$1 had been edited by hand, so a copy is kept as $edited_host_files$1.${sum:0:8}"
  echo "$edited_host_files$1.${sum:0:8}" >>"$work/kept-edits"
}

note_new_directories() {
  local directory=${1%/*}
  while [[ $directory && ! -e $directory ]]; do
    echo "$directory" >>"$host_files/directories"
    directory=${directory%/*}
  done
}

# write_host_file PATH MODE SOURCE
write_host_file() {
  local sum
  sum=$(sum_of "$3")
  if [[ -d $1 ]]; then fail "hosts.files names $1, which is a directory here. Name a file in it."; fi
  install -d -m 700 "$host_files"
  if [[ ${written[$1]:-} ]]; then
    keep_if_edited "$1" "$sum"
  elif [[ -e $1 || -L $1 ]]; then
    put_copy "$1" "$host_files/originals$1"
  else
    rm -f "$host_files/originals$1"
    note_new_directories "$1"
  fi
  # The list comes first, so that a file which a killed run has written is never taken for the host's own.
  written[$1]=$sum
  put_output "$host_files/written" 600 list_written_files
  if [[ -L $1 || $(sum_of "$1") != "$sum" || $(stat -c %04a "$1") != "$2" ]]; then
    put "$1" "$2" <"$3"
    if has selinuxenabled && selinuxenabled; then restorecon "$1"; fi
  fi
}

take_back_host_file() {
  local original=$host_files/originals$1
  keep_if_edited "$1" "$(sum_of "$original")"
  if [[ -e $original || -L $original ]]; then put_copy "$original" "$1"; else rm -f -- "$1"; fi
  unset 'written[$1]'
  put_output "$host_files/written" 600 list_written_files
  rm -f "$original"
}

remove_new_directories() {
  local directory
  if [[ ! -e $host_files/directories ]]; then return 0; fi
  while IFS= read -r directory; do
    rmdir -- "$directory" 2>/dev/null || true
  done < <(sort -ru "$host_files/directories")
}

take_back_all_host_files() {
  local path
  read_written_files
  for path in "${!written[@]}"; do take_back_host_file "$path"; done
  remove_new_directories
  rm -rf "$host_files"
}
