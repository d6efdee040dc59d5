# shellcheck shell=bash disable=SC2154
# The user's files that the control plane's flags name. A restore takes them from the backup, and a control plane that
# joins later gets them from the first one.
source "$scripts/lib/files.sh"

# A line for each: the checksum of what Slipway wrote, or - if the host had the file, and then the path.
restored_list=$config/restored-files

# put_back_files FOLDER KEYS: FOLDER holds each file under its absolute path. A file that the host has always stays.
# KEYS is the path of the encryption config, if any: with another content, the API server could not read the Secrets.
put_back_files() {
  local folder=$1 keys=$2 copy path sum mode
  if [[ $keys ]]; then require_same_keys "$keys" "$folder$keys"; fi
  while IFS= read -r copy; do
    path=${copy#"$folder"}
    if [[ -e $path || -L $path ]]; then
      is_restored "$path" || echo "- $path" >>"$restored_list"
      [[ $(checksum_of "$path") == "$(checksum_of "$copy")" ]] || say "keeping this host's $path, which differs"
    else
      sum=$(checksum_of "$copy") mode=$(stat -c %a "$copy")
      echo "$sum $path" >>"$restored_list"
      put "$path" "$mode" <"$copy"
    fi
  done < <(files_in "$folder")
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
is_restored() { [[ -e $restored_list ]] && grep -qxF -- "$1" <(cut -d ' ' -f 2- "$restored_list"); }

# The files that Slipway wrote and nobody has edited. An attempt that is set aside takes them along.
unedited_restored_files() {
  local sum path
  [[ -e $restored_list ]] || return 0
  while read -r sum path; do
    if [[ $(checksum_of "$path") == "$sum" ]]; then printf '%s\n' "$path"; fi
  done <"$restored_list"
}

# Prints them as they are now, as a tar.gz in base64; nothing if there are none.
pack_restored_files() {
  local path paths=()
  [[ -e $restored_list ]] || return 0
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
