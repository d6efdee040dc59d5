# shellcheck shell=bash disable=SC2154
# This script is the first login. It may leave the preflight script in the host's memory, to keep it out of the state.
: "${leave_for?}"
umask 077
if [[ $leave_for ]]; then printf '%s' "$preflight" >"/run/slipway-preflight.$leave_for"; fi
