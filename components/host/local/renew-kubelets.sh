# shellcheck shell=bash disable=SC2154
# This script runs where Pulumi runs, under any bash since 3.2. It asks each of $nodes when its kubelet's client
# certificate expires, and brings an expired one a new certificate from the first control plane. The key passes through
# this shell's memory only. A node that does not answer is reported, and fails nothing.
: "${known?}" "${first_session:?}" "${log_in:?}"
declare -a nodes sessions generations

# run_step SESSION VARIABLES: runs host/maintenance/kubelet-renewal.sh on that session's host, and prints its report.
run_step() (
  # shellcheck disable=SC2034
  local -a login bastion
  eval "$1"
  eval "$log_in"
  printf '%s%s\n%s' "$input" "$2" "$step_input" | remote "$command"
)

# value_of KEY REPORT
value_of() { printf '%s\n' "$2" | sed -n "/^<slipway-report /,\$s/^$1=//p"; }

# visit INDEX: prints the node's lines of the report.
visit() {
  local name=${nodes[$1]} found signed
  found=$(run_step "${sessions[$1]}" action=check) || return
  if [[ $(value_of rebalanced "$found") == true ]]; then echo "renewed.$name=true"; fi
  if [[ $(value_of expired "$found") == true ]]; then
    signed=$(run_step "$first_session" "action=sign target=$(printf %q "$name")") || return
    found=$(run_step "${sessions[$1]}" "action=install pem=$(printf %q "$(value_of pem "$signed")")") || return
    echo "renewed.$name=true"
  fi
  if [[ -z $(value_of expires "$found") ]]; then return 1; fi
  echo "expires.$name=${generations[$1]} $(value_of expires "$found")"
}

visit_or_say_why() {
  local errors cause
  if ! { errors=$(visit "$1" 2>&1 >&3); } 3>&1; then
    cause=$(printf '%s\n' "$errors" | grep -v '^    ' | tail -n 1 | tr -d '\r' | cut -c 1-300)
    cause=${cause:-it gave no answer}
    echo "failed.${nodes[$1]}=${cause%.}."
  fi
}

visit_all() {
  local index
  for index in "${!nodes[@]}"; do
    visit_or_say_why "$index" &
    # By default, sshd turns logins away once ten are waiting.
    if ((index % 8 == 7)); then wait; fi
  done
  wait
}

results=$(visit_all)
renewed=$(printf '%s\n' "$results" | sed -n 's/^renewed\.\(.*\)=true$/\1/p' | sort -u | tr '\n' ' ')
late=''
if [[ $renewed ]]; then
  awaited=$(run_step "$first_session" "action=await targets=$(printf %q "$renewed")") || late=$renewed
  late=${late:-$(value_of late "$awaited")}
fi
# Of two lines with one key, the later wins.
begin_report
printf '%s\n' "$known" "$results" "late=$late"
end_report
