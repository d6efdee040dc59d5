# shellcheck shell=bash disable=SC2154
# This library writes files so that a killed run or a full disk leaves no partial one, and so that teardown can undo it.
# Bash switches errexit off under `if`, `&&` and `||`. So these functions check each command, and end the step.
source "$scripts/lib/footprint.sh"

# cannot_write PATH DRAFT ERROR
cannot_write() {
  rm -rf "$2" 2>/dev/null || true
  fail "cannot write $1: ${3##*: }. Fix that, and run again."
}

# put PATH [MODE]: makes the file hold stdin. A pipe hides whether its writer failed: for one that can, use put_output.
put() {
  local path=$1 draft=${1%/*}/.slipway-draft error
  keep_original "$path"
  error=$(write_and_rename "$draft" "$path" "${2:-644}" 2>&1) || cannot_write "$path" "$draft" "$error"
}

# write_and_rename DRAFT PATH MODE
write_and_rename() (
  mkdir -p "${2%/*}" || exit
  rm -f "$1" || exit
  umask 077
  cat >"$1" || exit
  chmod "$3" "$1" || exit
  # Without --data, the sync of Rust coreutils would wait for every file system.
  sync --data "$1" || exit
  mv -fT "$1" "$2"
)

# put_output PATH MODE COMMAND...: makes the file hold what the command prints, if the command succeeds.
put_output() {
  local output=$work/output.$BASHPID
  "${@:3}" >"$output" || fail "cannot make the content of $1, so the file is unchanged."
  put "$1" "$2" <"$output"
  rm -f "$output"
}

# put_copy SOURCE PATH: copies the source with its mode. A link is copied as a link.
put_copy() {
  local draft=${2%/*}/.slipway-draft error
  error=$(copy_and_rename "$1" "$draft" "$2" 2>&1) || cannot_write "$2" "$draft" "$error"
}

# copy_and_rename SOURCE DRAFT PATH
copy_and_rename() {
  mkdir -p "${3%/*}" || return
  rm -f "$2" || return
  cp -a "$1" "$2" || return
  if [[ ! -L $2 ]]; then sync --data "$2" || return; fi
  mv -fT "$2" "$3"
}

keep_original() {
  if [[ -e $1 && ! -e $state/originals$1 && -e $state/found ]] && was_found "$1"; then
    put_copy "$1" "$state/originals$1"
  fi
}
