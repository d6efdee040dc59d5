# shellcheck shell=bash disable=SC2154
# This library handles downloads. Staging fetches and verifies one; only activating puts it to use.
# $downloads holds "BINARY SHA256 URL" for each.
source "$scripts/lib/proxy.sh"

# own_downloads prints "BINARY DIRECTORY SHA256 URL" for each download.
own_downloads() {
  local entry binary sha256 url
  for entry in "${downloads[@]}"; do
    read -r binary sha256 url <<<"$entry"
    echo "$binary $home/artifacts/$binary-${sha256:0:16} $sha256 $url"
  done
}

# for_each_download FUNCTION: calls the function with those four fields, for all downloads in parallel.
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
  # curl exits with 23 if it cannot write the file. It does not say why, so another write is tried.
  if ((status == 23)); then
    # Another download may have failed too, and freed its space meanwhile.
    if error=$(head -c 1M /dev/zero 2>&1 >>"$file"); then error="No space left on device"; fi
    fail "cannot write to $home/artifacts: ${error##*: }. Free some space on that disk, and run again."
  elif ((status != 0)); then
    fail "cannot download $url ($error). Check the host's network, or set mirror.files."
  fi
}

stage() (
  binary=$1 directory=$2 sha256=$3 url=$4 draft=$2.partial
  if [[ -d $directory ]]; then return 0; fi
  trap 'rm -rf "$draft"' EXIT
  rm -rf "$draft"
  # SELinux labels files as executables only in a directory named bin.
  mkdir -p "$draft/bin"
  download "$url" "$draft/download"
  read -r actual _ < <(sha256sum "$draft/download")
  if [[ $actual != "$sha256" ]]; then
    fail "wrong checksum for $binary: $url has sha256 $actual, not $sha256. Fix the mirror, or slipway:artifacts."
  fi
  case $binary in
    containerd) tar -xzf "$draft/download" --no-same-owner -C "$draft" ;;
    cni-plugins | crictl) tar -xzf "$draft/download" --no-same-owner -C "$draft/bin" ;;
    *) install -m 755 "$draft/download" "$draft/bin/$binary" ;;
  esac
  rm -f "$draft/download"
  sync --data "$draft"/bin/*
  mv "$draft" "$directory"
)

activate() {
  local binary=$1 directory=$2 file
  for file in "$directory"/bin/*; do
    if [[ $binary == cni-plugins ]]; then
      # These are copies, since a CNI's pods see /opt/cni/bin and not where a link would lead.
      if [[ -x $file ]]; then put "/opt/cni/bin/${file##*/}" 755 <"$file"; fi
    else
      ln -sfn "$file" "$home/bin/${file##*/}"
    fi
  done
}

# staged BINARY: prints its directory.
staged() { own_downloads | sed -nE "s/^$1 (\S+).*/\1/p"; }

activate_only() {
  local binary directory
  for binary in "$@"; do
    directory=$(staged "$binary")
    [[ -d $directory ]] || fail "$binary has not been downloaded. Increment reconcile."
    activate "$binary" "$directory"
  done
}

are_active() {
  local binary
  for binary in "$@"; do
    if [[ $(readlink "$home/bin/$binary") != "$(staged "$binary")/bin/$binary" ]]; then return 1; fi
  done
}

remove_unused_downloads() {
  local directory name in_use
  in_use=$(readlink "$home"/bin/* || true)
  for directory in "$home"/artifacts/*; do
    name=${directory##*/}
    if [[ $in_use != *"$directory/"* && $(staged "${name%-*}") != "$directory" ]]; then rm -rf "$directory"; fi
  done
}
