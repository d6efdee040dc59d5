# shellcheck shell=bash disable=SC2154
# This library waits until the workloads of a drained node have as many Ready pods as before. They are recorded on the
# Node before its drain, so that a later run still waits for them.
source "$scripts/lib/nodes.sh"

# list_namespace lists a namespace's pods in $work/namespaces/NAME, unless that has been done.
list_namespace() {
  mkdir -p "$work/namespaces"
  if [[ ! -e $work/namespaces/$1 ]]; then list_pods admin '' --namespace "$1" >"$work/namespaces/$1"; fi
}

count_ready() { grep -cF " True $2 " "$work/namespaces/$1" || true; }

# workloads_on prints "NAMESPACE,UID,KIND,API_VERSION,NAME,READY_PODS" for each controller that has a Ready pod on the
# node.
workloads_on() {
  local namespace ready uid kind api name count
  rm -rf "$work/namespaces"
  list_pods admin "$1" --all-namespaces >"$work/on-node" || return
  while read -r namespace _ _ ready uid kind api name; do
    if [[ $ready != True || -z $uid || $kind == Node ]]; then continue; fi
    count=1
    if [[ $kind != DaemonSet ]]; then
      list_namespace "$namespace" || return
      count=$(count_ready "$namespace" "$uid")
    fi
    echo "$namespace,$uid,$kind,$api,$name,$count"
  done <"$work/on-node"
}

note_workloads() {
  local noted of=.metadata.annotations.slipway
  # The drain of an earlier run has evicted pods already, so its note is the true one.
  noted=$(admin get node "$1" -o "jsonpath={$of/cordoned} {$of/workloads}") || return
  if [[ $noted == "true "?* ]]; then return 0; fi
  noted=$(workloads_on "$1" | sort -u | paste -sd ' ') || return
  if [[ $noted ]]; then
    admin annotate node "$1" --overwrite "slipway/workloads=$noted"
  else
    admin annotate node "$1" slipway/workloads-
  fi
}

# has_its_pods NODE WORKLOAD: prints the cause if not, and leaves "NAMESPACE NAME" of what to describe in $work/suspect.
has_its_pods() {
  local namespace uid kind api name count ready pod live replicas
  IFS=, read -r namespace uid kind api name count <<<"$2"
  list_namespace "$namespace" || return
  if [[ $kind == DaemonSet ]]; then
    read -r _ pod _ < <(grep -F " $1 False $uid " "$work/namespaces/$namespace") || return 0
    echo "pod $namespace/$pod is not Ready again after the update of $1"
  else
    ready=$(count_ready "$namespace" "$uid")
    if ((ready >= count)); then return 0; fi
    # It may have been scaled down or deleted since.
    if [[ $api == */* ]]; then api=.${api#*/}.${api%/*}; else api=''; fi
    live=$(admin -n "$namespace" get "$kind$api" "$name" --ignore-not-found \
      -o 'jsonpath={.metadata.uid} {.spec.replicas}') || return
    replicas=${live#* }
    if [[ $live != "$uid "* ]] || { [[ $replicas =~ ^[0-9]+$ ]] && ((ready >= replicas)); }; then return 0; fi
    read -r _ pod _ < <(grep -F " False $uid " "$work/namespaces/$namespace") || pod=$name
    echo "$kind $namespace/$name has $ready Ready pods, and had $count before the drain of $1"
  fi
  echo "$namespace $pod" >"$work/suspect"
  return 1
}

# all_have_their_pods checks each line "NODE WORKLOAD..." of $work/awaited.
all_have_their_pods() {
  local name workloads workload
  rm -rf "$work/namespaces" "$work/suspect"
  while read -r name workloads; do
    for workload in $workloads; do has_its_pods "$name" "$workload" || return; done
  done <"$work/awaited"
}

last_warning() {
  local namespace name message
  if [[ ! -e $work/suspect ]]; then return 0; fi
  read -r namespace name <"$work/suspect"
  message=$(admin -n "$namespace" get events --field-selector "type=Warning,involvedObject.name=$name" \
    -o 'jsonpath={.items[-1:].message}' 2>/dev/null | tr '\n' ' ') || true
  if [[ $message ]]; then echo " (${message:0:300})"; fi
}
