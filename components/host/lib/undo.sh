# shellcheck shell=bash disable=SC2154
# This library rolls a change back if its service does not come up. The old files wait in $state/undo/NAME, so a run
# that follows a crash still knows what was good.
source "$scripts/lib/files.sh"

is_same() { [[ -e $1 && -e $2 && $(<"$1") == "$(<"$2")" ]]; }

is_in_progress() { [[ -d $state/undo/$1 ]]; }

# begin_change NAME PATH...: saves the files, unless an earlier run that was interrupted has saved them.
begin_change() {
  local directory=$state/undo/$1 path error
  if [[ -d $directory ]]; then return 0; fi
  rm -rf "$directory.partial" || fail "cannot remove $directory.partial."
  error=$(mkdir -p "$directory.partial" 2>&1) || cannot_write "$directory" "$directory.partial" "$error"
  for path in "${@:2}"; do
    if [[ -e $path ]]; then put_copy "$path" "$directory.partial$path"; fi
  done
  error=$(sync --file-system "$state" 2>&1) || cannot_write "$directory" "$directory.partial" "$error"
  error=$(mv "$directory.partial" "$directory" 2>&1) || cannot_write "$directory" "$directory.partial" "$error"
}

roll_back() (
  shopt -s globstar
  cd "$state/undo/$1" || exit
  for path in **; do
    if [[ ! -d $path ]]; then put_copy "$path" "/$path"; fi
  done
)

end_change() { rm -rf "$state/undo/$1"; }

# restart_or_roll_back NAME COMMAND...: the command restarts the service, and succeeds once that works.
restart_or_roll_back() {
  local outcome="Its old files are back, and it runs again."
  say "restarting $1"
  if ! "${@:2}"; then
    journalctl --unit "$1" --lines 6 --no-pager --output cat >"$work/why" || true
    roll_back "$1"
    "${@:2}" || outcome="Its old files are back, and it still does not run."
    end_change "$1"
    cat "$work/why"
    fail "$1 did not come up with the new settings. $outcome Fix the stack file, and run again."
  fi
  end_change "$1"
}
