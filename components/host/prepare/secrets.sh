# shellcheck shell=bash
# This step stores the passwords of the proxy and the registries, so that the inputs of `prepare` can stay readable.
: "${scripts:?}" "${found_owner?}" "${protection?}"
declare -A files
source "$scripts/lib/step.sh"
source "$scripts/lib/claim.sh"

lock
claim_host
begin
mkdir -p "$config"
install -d -m 700 "$config/secrets"
for name in "${!files[@]}"; do printf '%s' "${files[$name]}" | put "$config/secrets/$name" 600; done
for path in "$config"/secrets/*; do
  if [[ -z ${files[${path##*/}]:-} ]]; then rm "$path"; fi
done
# The report is new each time, so that `prepare` runs after this step.
report "stored=$(date +%s%N)"
