# shellcheck shell=bash disable=SC2154
# Changes that are taken back if what they change does not come up. The old files wait in $state/undo/NAME, so a run
# that follows a crash still knows what was good.
source "$scripts/lib/files.sh"

is_same() { [[ -e $1 && -e $2 && $(<"$1") == "$(<"$2")" ]]; }

is_unproven() { [[ -d $state/undo/$1 ]]; }

# remember NAME PATH...
remember() {
  local folder=$state/undo/$1 path error
  [[ ! -d $folder ]] || return 0
  error=$({ rm -rf "$folder.partial" && mkdir -p "$folder.partial"; } 2>&1) ||
    cannot_write "$folder" "$folder.partial" "$error"
  for path in "${@:2}"; do
    if [[ -e $path ]]; then put_copy "$path" "$folder.partial$path"; fi
  done
  error=$({ sync --file-system "$state" && mv "$folder.partial" "$folder"; } 2>&1) ||
    cannot_write "$folder" "$folder.partial" "$error"
}

put_back() (
  shopt -s globstar
  cd "$state/undo/$1" || exit
  for path in **; do
    if [[ ! -d $path ]]; then put_copy "$path" "/$path"; fi
  done
)

forget() { rm -rf "$state/undo/$1"; }

# prove NAME COMMAND...: the command restarts it and succeeds once it works.
prove() {
  local outcome="Its old files are back, and it runs again."
  say "restarting $1"
  if ! "${@:2}"; then
    journalctl --unit "$1" --lines 6 --no-pager --output cat >"$work/why" || true
    put_back "$1"
    "${@:2}" || outcome="Its old files are back, and it still does not run."
    forget "$1"
    cat "$work/why"
    fail "$1 did not come up with the new settings. $outcome Mend the stack file, and run again."
  fi
  forget "$1"
}
