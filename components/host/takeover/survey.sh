# shellcheck shell=bash
# This step reports what runs on a host of a cluster that another tool built. On any other host it reports nothing.
: "${scripts:?}"
source "$scripts/lib/base.sh"
source "$scripts/lib/report.sh"
source "$scripts/lib/survey.sh"

begin_report
if is_being_taken_over && [[ -e $takeover/begun ]]; then
  # The host is a mix by now, so the stack file is held to what it was.
  cat "$takeover/survey"
elif is_being_taken_over || { [[ ! -e $state/owner ]] && has_foreign_cluster; }; then
  survey
fi
end_report
