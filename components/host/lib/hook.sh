# shellcheck shell=bash disable=SC2154
# This library runs a user's hook within its time. It also runs where Pulumi does, under any bash since 3.2.
: "${node:?}" "${hook:?}" "${command?}" "${hook_seconds:?}"
declare -a environment

# end_when_late DIRECTORY PROCESS_GROUP
end_when_late() {
  sleep "$hook_seconds" || return
  : >"$1/late"
  kill -TERM -- "-$2"
  sleep 5
  kill -KILL -- "-$2"
}

# run_hook DIRECTORY: keeps the hook's output there, and shows its end only if the hook fails.
run_hook() {
  local pid timer cause status=0
  # With job control each job is a process group, so that a kill reaches all that the hook has started.
  set -m
  env "${environment[@]}" bash -eo pipefail -c "$command" "$hook" </dev/null >"$1/output" 2>&1 5>&- &
  pid=$!
  end_when_late "$1" "$pid" &>/dev/null 5>&- &
  timer=$!
  set +m
  trap 'kill -TERM -- "-$pid"' INT TERM
  wait "$pid" 2>/dev/null || status=$?
  kill -KILL -- "-$timer" 2>/dev/null
  wait "$timer" 2>/dev/null
  if [[ -e $1/late ]]; then
    kill -KILL -- "-$pid" 2>/dev/null
    cause="did not end within its timeout of $hook_seconds s"
  elif ((status != 0)); then
    cause="ended with status $status"
  else
    return 0
  fi
  echo "$node: hooks.$hook $cause. Fix that, and run again: the hook then runs again for this node." >&2
  tail -n 15 "$1/output" | cut -c 1-300 | sed 's/^/    /' >&2
  return 1
}
