# shellcheck shell=bash disable=SC2154
# This library tells an edit made by hand from Slipway's own changes, so that no update loses one silently.
source "$scripts/lib/undo.sh"
source "$scripts/lib/records.sh"

kept_edits=$state/edited

# changed_files prints the files that differ from how Slipway left them. A file that was removed holds nothing to lose.
changed_files() {
  local sum file
  if [[ ! -e $state/checksums ]]; then return 0; fi
  while read -r sum file; do
    if [[ -e $file && $(sha256sum <"$file") != "$sum "* ]]; then echo "$file"; fi
  done <"$state/checksums"
}

refuse_hand_edits() {
  local files remedy="Put the change in the stack file"
  # After an update that was cut off, nobody can tell who changed a file. So it is kept, and not refused.
  if [[ $overwrites == true ]] || is_in_progress update; then return 0; fi
  files=$(changed_files)
  if [[ -z $files ]]; then return 0; fi
  if [[ $files == */etc/containerd/config.toml* ]]; then
    remedy+=", or containerd's part in a file /etc/containerd/conf.d/NAME.toml that starts with \`version = 3\`"
  fi
  if [[ $files == *.service* ]]; then remedy+=", or a unit's part in a drop-in"; fi
  fail "the update would write over an edit made by hand in ${files//$'\n'/, }. $remedy." \
    "Then increment reconcile, which writes over the edit and keeps a copy."
}

# keep_edit FILE: saves a copy before the file is overwritten.
keep_edit() {
  local sum copy
  sum=$(sha256sum <"$1")
  copy=$kept_edits/${1##*/}.${sum:0:8}
  say "$1 is not as Slipway left it, so a copy is kept as $copy"
  put "$copy" 600 <"$1"
  echo "$copy" >>"$kept_edits/unreported"
}

# report_kept_edits reports the copies that no update has told the operator of yet.
report_kept_edits() {
  if [[ -e $kept_edits/unreported ]]; then
    report "keptEdits=$(sort -u "$kept_edits/unreported" | paste -sd ' ')"
    rm "$kept_edits/unreported"
  fi
}

# A step calls this before it changes any of those files. However the step ends, its changes are recorded as Slipway's.
begin_update() {
  local file
  refuse_hand_edits
  for file in $(changed_files); do keep_edit "$file"; done
  if is_in_progress update; then record_checksums; fi
  checksums >"$work/checksums"
  begin_change update
  trap 'end_update $? || finish; finish' EXIT
}

# A file that the step has not changed, or has put back, keeps its old checksum: an edit in it is still an edit.
checksums_after_update() {
  local line
  checksums | while IFS= read -r line; do
    if ! grep -qxF -- "$line" "$work/checksums" || ! grep -sx -- "[0-9a-f]*  ${line#*  }" "$state/checksums"; then
      echo "$line"
    fi
  done
}

# end_update STATUS: returns that status.
end_update() {
  if (put_output "$state/checksums" 600 checksums_after_update); then end_change update; fi
  return "$1"
}
