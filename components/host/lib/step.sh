# shellcheck shell=bash
# How a step talks. Progress goes to Pulumi's display, the report to Pulumi's state, and all else to a root-only log.
: "${scripts:?}" "${node:?}" "${step:?}" "${owner:?}"
source "$scripts/lib/base.sh"
exec 3>&1 4>&2 </dev/null >/dev/null

# In a subshell: if Pulumi has gone, the broken pipe must not stop the work half-way.
say() {
  echo "== $*"
  (echo "$node: $*" >&4) 2>/dev/null || true
}

report() { printf '%s\n' "$@" >&3; }

# Through a file, so that it works from a background job too.
fail() {
  printf '%s\n' "$*" >>"$work/causes"
  exit 1
}

# Hides bootstrap tokens and certificate keys, should a tool ever print one.
redact() { sed -uE 's/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/[token]/g; s/([Kk]ey[" :=]+)[0-9a-f]{64}/\1[key]/g'; }

explain_failure() {
  local cause=${last_command:-it was interrupted}
  [[ ! -s $work/causes ]] || cause=$(head -n 1 "$work/causes")
  echo "$node: $step failed: $cause"
  [[ -e ${log:-} ]] || return 0
  # Only what came after the last line of progress, and no Go stack traces.
  tail -n 200 "$log" | tac | sed '/^== /,$d' | tac | grep -vE '^(\s|k8s\.io/|github\.com/|runtime\.|main\.|$)' |
    tail -n 12 | cut -c 1-300 | redact | sed 's/^/    /' || true
  echo "    The full log is $log on $node."
}

finish() {
  local status=$?
  ((status == 0)) || (explain_failure >&4) || true
  rm -rf "$work"
  exit "$status"
}

open_log() {
  install -d -m 700 "$logs"
  log=$logs/$step.log
  (umask 077 && echo "== $step, $(date -u +%FT%TZ)" >>"$log")
  exec >>"$log" 2>&1
}

owns_host() { [[ -e $state/owner && $(<"$state/owner") == "$owner" ]]; }

# A step whose Pulumi was killed may still be at work.
lock() {
  exec 5>/run/slipway.lock
  flock -n 5 && return
  say "waiting for an earlier run to finish"
  flock -w 1800 5 || fail "an earlier run has held /run/slipway.lock for 30 minutes. Look at $logs, and end it."
}

require_our_host() { owns_host || fail "this host is not $node of this stack. Was it wiped, or does its address lead elsewhere?"; }

begin() {
  require_our_host
  open_log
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

# Waits for every background job, and fails if one did.
wait_for_jobs() {
  local pid status=0
  for pid in "$@"; do wait "$pid" || status=1; done
  ((status == 0)) || fail "the lines below say why."
}

# In memory and root-only, since steps keep secrets in it.
work=$(mktemp -d /run/slipway.XXXXXX)
trap 'last_command="$BASH_COMMAND ended with status $?"' ERR
trap finish EXIT
