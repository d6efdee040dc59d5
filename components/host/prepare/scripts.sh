# shellcheck shell=bash
# This step claims a worker, and installs the scripts that came with it.
: "${scripts:?}" "${scripts_id:?}" "${found_owner?}" "${protection?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/claim.sh"

lock
claim_host
begin
install_scripts
report "installed=$scripts_id"
