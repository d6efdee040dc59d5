# shellcheck shell=bash disable=SC2154
# This library waits until the pods of this node that were Ready before a restart of its services are Ready again.
source "$scripts/lib/nodes.sh"
source "$scripts/lib/undo.sh"

# The pods are recorded on disk, so that the next run too waits for a pod that this one has broken.
note_ready_pods() {
  if [[ -e $state/undo/pods/if-not-ready ]]; then return 0; fi
  # The update may be what repairs the API.
  list_pods from_this_node "$node" --all-namespaces --request-timeout 5s >"$work/pods" || : >"$work/pods"
  sed -nE '/ Node v1 /d; s/^((\S+ ){3})True.*/\1False/p' "$work/pods" | put "$state/undo/pods/if-not-ready" 600
}

pods_are_ready_again() {
  local namespace pod
  list_pods from_this_node "$node" --all-namespaces >"$work/pods" || return
  if read -r namespace pod _ < <(grep -Ff "$state/undo/pods/if-not-ready" "$work/pods"); then
    echo "pod $namespace/$pod was Ready before the update, and is not now"
    return 1
  fi
}

await_ready_pods() {
  wait_with_progress "$ready_seconds" pods_are_ready_again || fail "$(tail -n 1 "$work/try"). The update stops here." \
    "Fix that pod or undo the edit, or add $node to forceDrain, and run again."
}
