# shellcheck shell=bash disable=SC2154
# Refuses deletions that would take a volume, a Namespace or a CRD along, through the garbage collector or Helm.
# An object is named KIND.GROUP/NAMESPACE/NAME, and $kept_kinds lists the kinds that hold data.

# Who deletes each object. Its key has the namespace written out, or "*" for an object that has none.
declare -A deleter_of=()

# doom OBJECT DELETER. Its name does not say whether an object has a namespace, so both keys are set.
doom() {
  local kind namespace name
  IFS=/ read -r kind namespace name <<<"$1"
  deleter_of["$kind/${namespace:-default}/$name"]=$2
  deleter_of["$kind/*/$name"]=$2
}

# Prints "KEY OWNER..." for the object in a template's dot. An owner is APIVERSION|KIND|NAME.
readonly with_owners='/{{or .metadata.namespace "*"}}/{{.metadata.name}}
{{- range .metadata.ownerReferences}} {{.apiVersion}}|{{.kind}}|{{.name}}{{end}}{{"\n"}}'

# Whether kubectl's last error only says that the cluster has no such kind.
is_unknown_kind() { grep -q "doesn't have a resource type" "$work/error"; }

# doomed_ancestor KEY OWNER...: prints the key of the object or of one of its owners, if that is being deleted.
doomed_ancestor() {
  local key=$1 namespace owner api kind name found fields
  if [[ ${deleter_of[$key]:-} ]]; then
    echo "$key"
    return
  fi
  IFS=/ read -r _ namespace _ <<<"$key"
  for owner in "${@:2}"; do
    IFS='|' read -r api kind name <<<"$owner"
    [[ $api != */* ]] || kind+=.${api%/*}
    # A claim that a pod owns is that pod's scratch space. $visited ends a cycle of owners.
    [[ $kind != Pod && ${visited:-} != *" $owner "* ]] || continue
    found=$(admin get "$kind" --namespace "${namespace/\*/default}" --ignore-not-found \
      -o "go-template=$kind$with_owners" -- "$name" 2>"$work/error") ||
      is_unknown_kind || fail "cannot read $kind $name, which owns $key: $(head -n 1 "$work/error")"
    [[ $found ]] || continue
    read -ra fields <<<"$found"
    visited="${visited:-} $owner " doomed_ancestor "${fields[@]}"
  done
}

readable() {
  local kind namespace name
  IFS=/ read -r kind namespace name <<<"$1"
  if [[ $namespace == '*' ]]; then echo "${kind%%.*} $name"; else echo "${kind%%.*} $namespace/$name"; fi
}

refuse_lost_data() {
  local kind fields ancestors ancestor
  ((${#deleter_of[@]} > 0)) || return 0
  for kind in "${kept_kinds[@]}"; do
    admin get "$kind" --all-namespaces -o "go-template={{range .items}}$kind$with_owners{{end}}" >"$work/holders"
    while read -ra fields; do
      [[ ${fields[1]:-} || ${deleter_of[${fields[0]}]:-} ]] || continue
      ancestors=$(doomed_ancestor "${fields[@]}")
      ancestor=${ancestors%%$'\n'*}
      if [[ $ancestor == "${fields[0]}" ]]; then
        fail "${deleter_of[$ancestor]} would delete $(readable "$ancestor"). Put it back in the chart. Then annotate" \
          "it helm.sh/resource-policy: keep there, or set managed: false. If its data can go, delete it with kubectl."
      elif [[ $ancestor ]]; then
        fail "${deleter_of[$ancestor]} would delete $(readable "$ancestor"), and with it $(readable "${fields[0]}")," \
          "which it owns. Put it back; or delete it with kubectl first, with --cascade=orphan to keep the data."
      fi
    done <"$work/holders"
  done
}
