# shellcheck shell=bash
# This library checks whether other hosts can be reached, before anything listens there.

# A refusal is an answer too. A firewall drops the packet, or says that there is no route.
is_reachable() {
  local said
  # shellcheck disable=SC2016
  said=$(timeout 5 bash -c ': <"/dev/tcp/$1/$2"' - "$1" "$2" 2>&1) || [[ $said == *refused* ]]
}

# unreachable IP/PORT...: tries all at once, and prints those that cannot be reached.
unreachable() {
  local each
  for each in "$@"; do
    if ! is_reachable "${each%/*}" "${each#*/}"; then echo "$each"; fi &
  done | sort
}
