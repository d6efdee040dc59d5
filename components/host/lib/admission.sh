# shellcheck shell=bash disable=SC2154
# This library checks that the pods that a drain evicts could come back. A running pod has never been checked against a
# policy that was set after it started.
source "$scripts/lib/api.sh"

# copy_pods_on writes a copy of one pod of each controller to $work/copies/N.json, and prints "N NODE NAMESPACE/NAME"
# for each.
copy_pods_on() {
  local selector=status.phase!=Succeeded,status.phase!=Failed number=0 name kind pod metadata spec
  local owner='.metadata.ownerReferences[0]' fields
  local as_new='"uid":null,"resourceVersion":null,"managedFields":null,"deletionTimestamp":null'
  fields="{.spec.nodeName} {$owner.kind} {$owner.uid} {.metadata.namespace}/{.metadata.name}"
  fields+=' {.metadata}{"\n"}{.spec}'
  if (($# == 1)); then selector+=,spec.nodeName=$1; fi
  admin get pods --all-namespaces --field-selector "$selector,spec.nodeName!=" \
    -o "jsonpath={range .items[?(@.metadata.ownerReferences)]}$fields{\"\\n\"}{end}" >"$work/pods" || return
  rm -rf "$work/copies"
  mkdir "$work/copies"
  while read -r name kind owner pod metadata && read -r spec; do
    if [[ " $* " != *" $name "* || $kind == @(DaemonSet|Node) || -e $work/copies/$owner ]]; then continue; fi
    : >"$work/copies/$owner"
    number=$((number + 1))
    # kubectl takes the last value of a key that appears twice.
    printf '{"apiVersion":"v1","kind":"Pod","metadata":%s,%s},"spec":%s,"nodeName":null,"ephemeralContainers":null}}' \
      "${metadata%\}}" "$as_new" "${spec%\}}" >"$work/copies/$number.json"
    echo "$number $name $pod"
  done <"$work/pods"
}

try_to_create() { admin create --dry-run=server --validate=false -f "$1" 2>&1 | grep -v '^Warning: ' || true; }

# A copy has its pod's name. So one that passes admission is then turned away because it already exists.
all_would_be_admitted() {
  local number name pod answer
  copy_pods_on "$@" >"$work/copied" || return
  if [[ ! -s $work/copied ]]; then return 0; fi
  if [[ $(try_to_create "$work/copies" | grep -c '(AlreadyExists)') == "$(wc -l <"$work/copied")" ]]; then return 0; fi
  while read -r number name pod; do
    answer=$(try_to_create "$work/copies/$number.json" | tr '\n' ' ')
    case $answer in
      *'denied '*) ;;
      # The eviction frees the pod's share of a quota. A copy that a webhook has changed a second time may be invalid.
      *'(AlreadyExists)'* | *'created (server dry run)'* | *'exceeded quota'* | *'being terminated'* | *' is invalid'*)
        continue
        ;;
    esac
    answer=${answer#*.json\": }
    echo "pod $pod on $name would not be admitted again after a drain: ${answer:0:400}"
    return 1
  done <"$work/copied"
}

# refuse_unadmitted_pods NODE...
refuse_unadmitted_pods() {
  if (($# == 0)); then return 0; fi
  eventually 10 all_would_be_admitted "$@" || fail "$(tail -n 1 "$work/try")" \
    "Fix the workload or its namespace's policy, or add the node to forceDrain."
}
