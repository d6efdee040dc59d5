# shellcheck shell=bash
# This library handles a step's output. Progress goes to Pulumi's display, the report to Pulumi's state, and all else to
# a root-only log.
: "${scripts:?}" "${node:?}" "${step:?}" "${owner:?}"
source "$scripts/lib/base.sh"
source "$scripts/lib/report.sh"
source "$scripts/lib/shutdown.sh"
# This directory is in memory and root-only, since steps keep secrets in it.
work=$(mktemp -d /run/slipway.XXXXXX)
exec 3>&1 4>&2 </dev/null >>"$work/output" 2>&1

# The write is in a subshell, so that a broken pipe does not stop the work if Pulumi has gone.
say() {
  echo "== $*"
  echo "$*" >"$work/said"
  (echo "$node: $*" >&4) 2>/dev/null || true
}

# A step that reports nothing prints no marks, so its stdout may be a backup.
report() {
  if [[ ! -e $work/reporting ]]; then
    : >"$work/reporting"
    begin_report >&3
  fi
  printf '%s\n' "$@" >&3
}

# The cause goes through a file, so that a background job can fail too.
fail() {
  printf '%s\n' "$*" >>"$work/causes"
  exit 1
}

# redact hides bootstrap tokens and certificate keys, should a tool ever print one.
redact() { sed -uE 's/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/[token]/g; s/([Kk]ey[" :=]+)[0-9a-f]{64}/\1[key]/g'; }

# last_output prints what came after the last line of progress, without Go's stack traces or the shell's line numbers.
last_output() {
  tail -n 200 "$work/output" | tac | sed '/^== /,$d' | tac |
    grep -avE '^(\s|k8s\.io/|github\.com/|runtime\.|main\.|tar: (Exiting|Error is not recoverable)|$)' |
    sed -E 's/^[^ ]+: (eval: )?line [0-9]+: //' | tail -n 12 | cut -c 1-300 | redact || true
}

# describe_failure prints the cause on one line, and then whatever else may help.
describe_failure() {
  local output cause='' full_disk no_space='no space left on device|disk quota exceeded'
  output=$(last_output)
  if [[ -s $work/causes ]]; then cause=$(head -n 1 "$work/causes"); fi
  full_disk=$(grep -aiE -m 1 "$no_space" <<<"$output" || true)
  if ! echo 2>/dev/null >"$work/room"; then
    cause="/run is full. Free some space there, and run again."
  # A script that blames the network or a setting cannot know better.
  elif [[ $full_disk && ! ${cause,,} =~ $no_space ]]; then
    output=$cause$'\n'$output
    cause="a disk is full ($full_disk). Free some space there, and run again."
  elif [[ -z $cause && $output ]]; then
    cause=${output##*$'\n'}
    output=$(sed '$d' <<<"$output")
  fi
  echo "${cause:-a command ended with status $1 and no message.}"
  sed '/^$/d; s/^/    /' <<<"$output"
}

explain_failure() {
  local description
  description=$(describe_failure "$1")
  if [[ ${log:-} ]]; then
    if [[ ! -s $work/causes ]]; then echo "== the last command: ${failed_command:-}" >>"$work/output" || true; fi
    # `slipway status` reads this line.
    echo "== failed: ${description%%$'\n'*}" >>"$work/output" || true
    if save_log && echo >&"$log_file"; then
      description+=$'\n'"    The full log is $log on $node."
    else
      description+=$'\n'"    The log could not be saved in $logs on $node. Is that disk full?"
    fi
  fi 2>/dev/null
  echo "$node: $step failed: $description"
}

# Pulumi keeps a step's last line of progress on display, so it must not be one such as "waiting for".
end_progress() {
  local verb
  if [[ -s $work/said ]]; then
    read -r verb _ <"$work/said"
    if [[ $verb == *ing ]]; then say "done"; fi
  fi
}

finish() {
  local status=$?
  if ((status == 0)) && [[ -e $work/reporting ]]; then (end_report >&3) || status=1; fi
  if ((status == 0)); then end_progress || true; else (explain_failure "$status" >&4) || true; fi
  if [[ ${log:-} ]]; then save_log || true; fi
  rm -rf "$work"
  exit "$status"
}

# The log is a copy of $work/output, so that a full disk neither stops the step nor hides why it failed.
open_log() {
  local pid=$BASHPID
  log=$logs/$step.log log_file=''
  echo "== $step, $(date -u +%FT%TZ)"
  exec {unsaved_output}<"$work/output"
  if ! open_log_file 2>/dev/null; then return 0; fi
  # tail is detached, so that `wait` does not wait for it. It holds neither the connection nor the lock.
  (tail -c +1 -f -s 0.05 --pid "$pid" <&"$unsaved_output" 1>&"$log_file" 2>/dev/null 3>&- 4>&- 5>&- &)
}

open_log_file() {
  install -d -m 700 "$logs" || return
  if [[ ! -e $log ]]; then install -m 600 /dev/null "$log" || return; fi
  exec {log_file}>>"$log"
}

# save_log copies what `tail` has not copied yet: both read from one position in the file.
save_log() {
  if [[ -z $log_file ]]; then return 1; fi
  cat <&"$unsaved_output" 1>&"$log_file" 2>/dev/null
}

owns_host() { [[ $(owner_of_host) == "$owner" ]]; }

# A step whose Pulumi was killed may still be at work.
lock() {
  exec 5>/run/slipway.lock
  if flock -n 5; then return 0; fi
  say "waiting for an earlier run to finish"
  flock -w 1800 5 || fail "an earlier run has held /run/slipway.lock for 30 minutes. Look at $logs, and end it."
}

# owner_field KEY JSON
owner_field() { sed -nE "s/.*\"$1\":\"([^\"]*)\".*/\1/p" <<<"$2"; }

require_our_host() {
  local found stack its_node
  if owns_host; then return; fi
  if [[ ! -s $state/owner ]]; then
    fail "this host is not $node of this stack. Was it wiped, or does its address lead elsewhere?"
  fi
  found=$(owner_of_host)
  stack=$(owner_field project "$found")/$(owner_field stack "$found") its_node=$(owner_field node "$found")
  if [[ $(owner_field nonce "$found") == "$(owner_field nonce "$owner")" ]]; then
    fail "this host is not $node of this stack, but its $its_node. Check the address of $node."
  fi
  fail "this host belongs to another state, as node $its_node of $stack." \
    "Use the state that owns it, or set \`adopt: true\` in a new stack."
}

begin() {
  require_our_host
  open_log
  watch_for_shutdown
}

# eventually SECONDS COMMAND...: tries until it succeeds; keeps only the last failure's output.
eventually() {
  local deadline=$((SECONDS + $1)) tenths=0
  shift
  until "$@" >"$work/try" 2>&1; do
    if ((SECONDS >= deadline)); then
      cat "$work/try"
      return 1
    fi
    sleep "0.$((tenths < 5 ? ++tenths : 5))"
  done
}

# wait_for_jobs waits for every background job, and fails if one did.
wait_for_jobs() {
  local pid status=0
  for pid in "$@"; do wait "$pid" || status=1; done
  if ((status != 0)); then exit 1; fi
}

trap 'failed_command=$BASH_COMMAND' ERR
trap on_signal HUP INT TERM
trap finish EXIT
