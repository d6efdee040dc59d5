# shellcheck shell=bash disable=SC2154
# The first login. It may leave preflight its script, in memory, which keeps that out of the state.
umask 077
[[ -z $leave_for ]] || printf '%s' "$preflight" >"/run/slipway-preflight.$leave_for"
