# shellcheck shell=bash disable=SC2154
# This library asks the API about objects, for `slipway status`. Each request only reads, or is a dry run.
source "$scripts/lib/api.sh"

# facts_of_group INDEX KIND/NAMESPACE NAMES: prints "found.INDEX.NAME=COUNTS" for each object that exists. NAMES has one
# name on each line.
facts_of_group() {
  local index=$1 kind=${2%/*} namespace=${2#*/} names name columns first second third
  mapfile -t names <<<"$3"
  case $kind in
    Deployment.apps | StatefulSet.apps)
      columns=A:.spec.replicas,B:.status.readyReplicas,C:.status.unavailableReplicas
      ;;
    DaemonSet.apps) columns=A:.status.desiredNumberScheduled,B:.status.numberReady,C:.status.numberUnavailable ;;
    *) columns=A:.none,B:.none,C:.none ;;
  esac
  if admin get --namespace "${namespace:-default}" --ignore-not-found --no-headers \
    -o "custom-columns=$columns,NAME:.metadata.name" -- "$kind" "${names[@]}" \
    >"$work/$index.out" 2>"$work/$index.err"; then
    while read -r first second third name; do
      # A name of RBAC may hold `=`, which would end the key. No name holds a slash.
      echo "found.$index.${name//=//}=$first $second $third"
    done <"$work/$index.out"
  # Without its CRD, no object of a kind exists.
  elif ! grep -q "doesn't have a resource type" "$work/$index.err"; then
    echo "error.$index=$(tail -n 1 "$work/$index.err" | cut -c 1-200)"
  fi
}

# Each entry of $groups is KIND/NAMESPACE, and then a name on each further line.
object_facts() {
  local index
  for index in "${!groups[@]}"; do
    facts_of_group "$index" "${groups[index]%%$'\n'*}" "${groups[index]#*$'\n'}" >"$work/$index.facts" &
    # The first request runs alone, since it fills kubectl's cache of kinds. The rest run four at a time.
    if ((index % 4 == 0)); then wait; fi
  done
  wait
  cat "$work"/*.facts
}

# An admission webhook that is down refuses every write that it covers. One that denies this write is at work.
dead_webhook() {
  {
    admin create configmap slipway-status --namespace default --dry-run=server
    admin run slipway-status --namespace default --image none --dry-run=server
  } 2>&1 | grep -om 1 'failed calling webhook.*' | cut -c 1-200
}
