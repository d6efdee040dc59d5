# shellcheck shell=bash disable=SC2154
# Changes that are taken back if what they change does not come up. The old files wait in $state/undo/NAME, so a run
# that follows a crash still knows what was good.
source "$scripts/lib/files.sh"

is_same() { [[ -e $1 && -e $2 && $(<"$1") == "$(<"$2")" ]]; }

is_unproven() { [[ -d $state/undo/$1 ]]; }

# remember NAME PATH...
remember() {
  local folder=$state/undo/$1 path
  [[ ! -d $folder ]] || return 0
  rm -rf "$folder.partial"
  mkdir -p "$folder.partial"
  for path in "${@:2}"; do
    mkdir -p "$folder.partial${path%/*}"
    [[ ! -e $path ]] || cp -a "$path" "$folder.partial$path"
  done
  sync --file-system "$state"
  mv "$folder.partial" "$folder"
}

put_back() (
  shopt -s globstar
  cd "$state/undo/$1" || exit
  for path in **; do
    [[ ! -d $path ]] || continue
    cp -a "$path" "/${path%/*}/.slipway-draft"
    mv -f "/${path%/*}/.slipway-draft" "/$path"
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
