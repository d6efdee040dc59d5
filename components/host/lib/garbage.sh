# shellcheck shell=bash disable=SC2154
# This library refuses deletions that would take a volume, a Namespace or a CRD along, through the garbage collector or
# Helm.
# An object is named KIND.GROUP/NAMESPACE/NAME, and $kept_kinds lists the kinds that hold data.

# This map says who deletes each object. A key has the namespace written out, or "*" for an object that has none.
declare -A deleter_of=()

# mark_deleted OBJECT DELETER. Its name does not say whether an object has a namespace, so both keys are set.
mark_deleted() {
  local kind namespace name
  IFS=/ read -r kind namespace name <<<"$1"
  deleter_of["$kind/${namespace:-default}/$name"]=$2
  deleter_of["$kind/*/$name"]=$2
}

# This template prints "KEY OWNER..." for the object in its dot. An owner is APIVERSION|KIND|NAME.
readonly with_owners='/{{or .metadata.namespace "*"}}/{{.metadata.name}}
{{- range .metadata.ownerReferences}} {{.apiVersion}}|{{.kind}}|{{.name}}{{end}}{{"\n"}}'

# is_unknown_kind says whether kubectl's last error only means that the cluster has no such kind.
is_unknown_kind() { grep -q "doesn't have a resource type" "$work/error"; }

# deleted_ancestor KEY OWNER...: prints the key of the object or of one of its owners, if that is being deleted.
deleted_ancestor() {
  local key=$1 namespace owner api kind name found fields
  if [[ ${deleter_of[$key]:-} ]]; then
    echo "$key"
    return
  fi
  IFS=/ read -r _ namespace _ <<<"$key"
  for owner in "${@:2}"; do
    IFS='|' read -r api kind name <<<"$owner"
    if [[ $api == */* ]]; then kind+=.${api%/*}; fi
    # A claim that a pod owns is that pod's scratch space. $visited ends a cycle of owners.
    if [[ $kind == Pod || ${visited:-} == *" $owner "* ]]; then continue; fi
    found=$(admin get "$kind" --namespace "${namespace/\*/default}" --ignore-not-found \
      -o "go-template=$kind$with_owners" -- "$name" 2>"$work/error") ||
      is_unknown_kind || fail "cannot read $kind $name, which owns $key: $(head -n 1 "$work/error")"
    if [[ -z $found ]]; then continue; fi
    read -ra fields <<<"$found"
    visited="${visited:-} $owner " deleted_ancestor "${fields[@]}"
  done
}

readable() {
  local kind namespace name
  IFS=/ read -r kind namespace name <<<"$1"
  if [[ $namespace == '*' ]]; then echo "${kind%%.*} $name"; else echo "${kind%%.*} $namespace/$name"; fi
}

refuse_lost_data() {
  local kind fields ancestors ancestor
  if ((${#deleter_of[@]} == 0)); then return 0; fi
  for kind in "${kept_kinds[@]}"; do
    admin get "$kind" --all-namespaces -o "go-template={{range .items}}$kind$with_owners{{end}}" >"$work/holders"
    while read -ra fields; do
      if [[ -z ${fields[1]:-} && -z ${deleter_of[${fields[0]}]:-} ]]; then continue; fi
      ancestors=$(deleted_ancestor "${fields[@]}")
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
