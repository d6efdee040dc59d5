# shellcheck shell=bash disable=SC2154
# This library restores the user's files that the control plane's flags name. The first control plane takes them from
# the backup, and one that joins later gets them from the first.
source "$scripts/lib/files.sh"

# Each line has the checksum of what Slipway wrote, or - if the host had the file, and then the path.
restored_list=$config/restored-files

# put_back_files DIRECTORY KEYS: DIRECTORY holds each file under its absolute path. A file that the host has always
# stays.
# KEYS is the path of the encryption config, if any: with another content, the API server could not read the Secrets.
put_back_files() {
  local directory=$1 keys=$2 copy path sum mode
  if [[ $keys ]]; then require_same_keys "$keys" "$directory$keys"; fi
  while IFS= read -r copy; do
    path=${copy#"$directory"}
    if [[ -e $path || -L $path ]]; then
      if ! is_restored "$path"; then echo "- $path" >>"$restored_list"; fi
      if [[ $(checksum_of "$path") != "$(checksum_of "$copy")" ]]; then
        say "keeping this host's $path, which differs"
      fi
    else
      sum=$(checksum_of "$copy") mode=$(stat -c %a "$copy")
      echo "$sum $path" >>"$restored_list"
      put "$path" "$mode" <"$copy"
    fi
  done < <(files_in "$directory")
}

# require_same_keys PATH COPY
require_same_keys() {
  if [[ -e $1 && -e $2 && $(<"$1") != "$(<"$2")" ]]; then
    fail "$1 is not the one of the restored cluster, whose Secrets need their own keys. Move it away."
  fi
}

files_in() (
  shopt -s globstar dotglob
  for path in "$1"/**; do
    if [[ -f $path && ! -L $path ]]; then printf '%s\n' "$path"; fi
  done
)

checksum_of() { if [[ -f $1 ]]; then sha256sum <"$1" | cut -d ' ' -f 1; fi; }

is_restored() {
  if [[ ! -e $restored_list ]]; then return 1; fi
  grep -qxF -- "$1" <(cut -d ' ' -f 2- "$restored_list")
}

# unedited_restored_files prints those that Slipway wrote and nobody has edited. They are set aside with their attempt.
unedited_restored_files() {
  local sum path
  if [[ ! -e $restored_list ]]; then return 0; fi
  while read -r sum path; do
    if [[ $(checksum_of "$path") == "$sum" ]]; then printf '%s\n' "$path"; fi
  done <"$restored_list"
}

# pack_restored_files prints the files as they are now, as a tar.gz in base64, or nothing if there are none.
pack_restored_files() {
  local path paths=()
  if [[ ! -e $restored_list ]]; then return 0; fi
  while read -r _ path; do
    if [[ -f $path ]]; then paths+=("./${path#/}"); fi
  done <"$restored_list"
  if ((${#paths[@]})); then tar -czh --hard-dereference -C / "${paths[@]}" | base64 -w 0; fi
}

# unpack_restored_files PACKED KEYS
unpack_restored_files() {
  mkdir "$work/restored"
  base64 -d <<<"$1" | tar -xz --no-same-owner -C "$work/restored"
  put_back_files "$work/restored" "$2"
}
