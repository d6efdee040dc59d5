# shellcheck shell=bash
# Prints a fresh backup, for `slipway backup`.
: "${scripts:?}" "${backup_folder:?}" "${encryption_file?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/backup.sh"

begin
lock
pack_backup >&3
