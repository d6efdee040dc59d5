# shellcheck shell=bash disable=SC2154
# Writing files so that a killed run leaves no half of one, and teardown can undo it.
source "$scripts/lib/footprint.sh"

# put PATH [MODE]: makes the file hold stdin.
put() {
  local path=$1 draft=${1%/*}/.slipway-draft
  [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
  (umask 077 && cat >"$draft")
  chmod "${2:-644}" "$draft"
  keep_original "$path"
  sync "$draft"
  mv -f "$draft" "$path"
}

keep_original() {
  if [[ -e $1 && ! -e $state/originals$1 && -e $state/found ]] && was_found "$1"; then
    mkdir -p "$state/originals$(dirname "$1")"
    cp -a "$1" "$state/originals$1"
  fi
}
