# shellcheck shell=bash disable=SC2154
# This follows lib/hook.sh. It runs a hook where Pulumi runs.
: "${kubeconfig:?}"
if [[ -z $command ]]; then exit 0; fi
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
(umask 077 && printf '%s' "$kubeconfig" >"$scratch/kubeconfig") || exit
export KUBECONFIG=$scratch/kubeconfig
run_hook "$scratch"
