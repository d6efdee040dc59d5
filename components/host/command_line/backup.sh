# shellcheck shell=bash
# This step prints a fresh backup, for `slipway backup`.
: "${scripts:?}" "${backup_recipient?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/backup.sh"

begin
lock
pack_backup | for_leaving_the_host >&3
# `slipway status` shows this file's time as that of a backup.
touch "$logs/backup-fetched.log" || true
