# shellcheck shell=bash disable=SC2154
# This follows lib/hook.sh. It runs a hook as root on its node.
: "${owner:?}" "${program_path?}" "${program?}"
if [[ -z $command ]]; then exit 0; fi
if ! grep -qsxF "$owner" /var/lib/slipway/owner; then
  echo "$node: hooks.$hook was not run, as this host is not $node of this stack. Check its address." >&2
  exit 1
fi
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/slipway/bin
# The hook of a Pulumi that was killed may still be at work.
exec 5>/run/slipway.lock
flock -w 1800 5 || exit
# A hardened host runs no file from /tmp or /run.
scratch=$(mktemp -d /opt/slipway/hook.XXXXXX) || exit
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/project" && cd "$scratch/project" || exit
if [[ $program_path ]]; then
  mkdir -p "${program_path%/*}" && base64 -d <<<"$program" >"$program_path" && chmod 700 "$program_path" || exit
fi
echo "$node: running hooks.$hook" >&2
status=0
run_hook "$scratch" || status=1
install -D -m 600 "$scratch/output" "/var/log/slipway/hook-$hook.log"
if ((status == 0)); then echo "$node: hooks.$hook is done" >&2; fi
exit "$status"
