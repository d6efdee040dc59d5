# shellcheck shell=bash disable=SC2154
# Downloads. Staging fetches and verifies one; only activating puts it to use.
# $downloads holds "PROGRAM SHA256 URL" for each.
source "$scripts/lib/proxy.sh"

# Prints PROGRAM FOLDER SHA256 URL for each.
own_downloads() {
  local entry program sha256 url
  for entry in "${downloads[@]}"; do
    read -r program sha256 url <<<"$entry"
    echo "$program $home/artifacts/$program-${sha256:0:16} $sha256 $url"
  done
}

# for_each_download FUNCTION: calls it, side by side, with those four.
for_each_download() {
  local fields pids=()
  while read -ra fields; do
    "$1" "${fields[@]}" </dev/null &
    pids+=($!)
  done < <(own_downloads)
  wait_for_jobs "${pids[@]}"
}

# download URL FILE
download() {
  local url=$1 file=$2 error status=0 options=(--fail --silent --show-error --location --globoff --retry 2)
  options+=(--connect-timeout 10 --speed-limit 1024 --speed-time 30 --max-time "$download_seconds")
  if [[ -e $work/trusted.pem ]]; then options+=(--cacert "$work/trusted.pem"); fi
  error=$(with_proxy curl --disable "${options[@]}" --output "$file" "$url" 2>&1) || status=$?
  error=${error##*$'\n'}
  # curl's status for a file that it could not write. It does not say why, so another write is tried.
  if ((status == 23)); then
    # Another download may have failed too, and freed its space meanwhile.
    if error=$(head -c 1M /dev/zero 2>&1 >>"$file"); then error="No space left on device"; fi
    fail "cannot write to $home/artifacts: ${error##*: }. Free some space on that disk, and run again."
  elif ((status != 0)); then
    fail "cannot download $url ($error). Check the host's network, or set mirror.files."
  fi
}

stage() (
  program=$1 folder=$2 sha256=$3 url=$4 draft=$2.partial
  if [[ -d $folder ]]; then return 0; fi
  trap 'rm -rf "$draft"' EXIT
  rm -rf "$draft"
  # In a folder named bin, so that SELinux labels the files as programs.
  mkdir -p "$draft/bin"
  download "$url" "$draft/download"
  read -r actual _ < <(sha256sum "$draft/download")
  if [[ $actual != "$sha256" ]]; then
    fail "wrong checksum for $program: $url has sha256 $actual, not $sha256. Fix the mirror, or slipway:artifacts."
  fi
  case $program in
    containerd) tar -xzf "$draft/download" --no-same-owner -C "$draft" ;;
    cni-plugins | crictl) tar -xzf "$draft/download" --no-same-owner -C "$draft/bin" ;;
    *) chmod 755 "$draft/download" && mv "$draft/download" "$draft/bin/$program" ;;
  esac
  rm -f "$draft/download"
  sync "$draft"/bin/*
  mv "$draft" "$folder"
)

activate() {
  local program=$1 folder=$2 file
  for file in "$folder"/bin/*; do
    if [[ $program == cni-plugins ]]; then
      # Copies: a CNI's pods see /opt/cni/bin, and not where a link would lead.
      [[ ! -x $file ]] || put "/opt/cni/bin/${file##*/}" 755 <"$file"
    else
      ln -sfn "$file" "$home/bin/${file##*/}"
    fi
  done
}

# staged PROGRAM: its folder.
staged() { own_downloads | sed -nE "s/^$1 (\S+).*/\1/p"; }

activate_only() {
  local program folder
  for program in "$@"; do
    folder=$(staged "$program")
    [[ -d $folder ]] || fail "$program has not been downloaded. Raise reconcile."
    activate "$program" "$folder"
  done
}

are_active() {
  local program
  for program in "$@"; do
    [[ $(readlink "$home/bin/$program") == "$(staged "$program")/bin/$program" ]] || return 1
  done
}

remove_unused_downloads() {
  local folder name in_use
  in_use=$(readlink "$home"/bin/* || true)
  for folder in "$home"/artifacts/*; do
    name=${folder##*/}
    [[ $in_use == *"$folder/"* || $(staged "${name%-*}") == "$folder" ]] || rm -rf "$folder"
  done
}
