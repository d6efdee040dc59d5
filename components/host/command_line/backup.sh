# shellcheck shell=bash
# This step prints a fresh backup, for `slipway backup`.
: "${scripts:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/backup.sh"

begin
lock
pack_backup >&3
# `slipway status` shows this file's time as that of a backup.
touch "$logs/backup-fetched.log" || true
