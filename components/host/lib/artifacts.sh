# shellcheck shell=bash disable=SC2154
# This library handles downloads. Staging fetches and verifies one; only activating puts it to use.
# $downloads holds "BINARY SHA256 URL" for each. Where the makers publish only SHA-512, it has that.
source "$scripts/lib/curl.sh"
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

# may_pass STATUS ERROR: says whether curl failed on a name, a timeout, a broken transfer or a busy server.
may_pass() { [[ $1 =~ ^(5|6|18|28|56)$ || $2 =~ error:\ (408|429|5..) ]]; }

# download URL FILE
download() (
  url=$1 file=$2 options=(--fail --silent --show-error --location --globoff)
  options+=(--connect-timeout 10 --speed-limit 1024 --speed-time 30 --max-time "$download_seconds")
  if [[ -e $work/trusted.pem ]]; then
    # A pipe would not do, since curl reads the CAs again after a redirect.
    trusted=$(mktemp /tmp/slipway-ca.XXXXXX)
    trap 'rm -f "$trusted"' EXIT
    cat "$work/trusted.pem" >"$trusted"
    options+=(--cacert "$trusted")
  fi
  # curl's own --retry cannot take back what it has written to a pipe.
  for pause in 0 1 2; do
    sleep $pause
    status=0
    error=$(with_proxy run_curl "${options[@]}" "$url" 2>&1 >"$file") || status=$?
    if ! may_pass "$status" "$error"; then break; fi
  done
  if ((status == 23)); then
    error=$(grep -v '^curl:' <<<"$error" || true)
    fail "cannot write to $home/artifacts: ${error##*: }. Free some space on that disk, and run again."
  elif ((status != 0)); then
    fail "cannot download $url (${error##*$'\n'}). Check the host's network, or set mirror.files."
  fi
)

stage() (
  binary=$1 directory=$2 sha256=$3 url=$4 draft=$2.partial
  if [[ -d $directory ]]; then return 0; fi
  trap 'rm -rf "$draft"' EXIT
  rm -rf "$draft"
  # SELinux labels files as executables only in a directory named bin.
  mkdir -p "$draft/bin"
  download "$url" "$draft/download"
  algorithm=sha$((${#sha256} * 4))
  read -r actual _ < <("${algorithm}sum" "$draft/download")
  if [[ $actual != "$sha256" ]]; then
    fail "wrong checksum for $binary: $url has $algorithm $actual, not $sha256. Fix the mirror, or slipway:artifacts."
  fi
  case $binary in
    containerd) tar -xzf "$draft/download" --no-same-owner -C "$draft" ;;
    cni-plugins | crictl) tar -xzf "$draft/download" --no-same-owner -C "$draft/bin" ;;
    *)
      mv "$draft/download" "$draft/bin/$binary"
      chmod 755 "$draft/bin/$binary"
      ;;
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
