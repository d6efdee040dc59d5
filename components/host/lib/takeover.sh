# shellcheck shell=bash disable=SC2154
# This library adopts objects that the cluster has already. An object is named KIND.GROUP/NAMESPACE/NAME.

is_one_of() { printf '%s\n' "${@:2}" | grep -xF -- "$1" >/dev/null; }

# describe FILE JSONPATH: prints a line for each object, without asking the cluster.
describe() { admin label --local --overwrite -f "$1" slipway=probe -o "jsonpath=$2{\"\\n\"}"; }

# first_error prints the first line of $work/error, cut off where it would quote the object, which may be a Secret.
first_error() {
  sed -E '/^Warning:/d; s/(, got | ?\{").*//; s/(Invalid value: )"[^"]*"/\1[hidden]/g' "$work/error" |
    sed -n 1p | cut -c 1-400
}

# on_object OBJECT VERB ARGUMENT...
on_object() {
  local kind namespace name
  IFS=/ read -r kind namespace name <<<"$1"
  admin "${@:2}" --namespace "${namespace:-default}" -- "$kind/$name"
}

# client_side_objects prints those of the objects that exist and were applied client-side, each with its field managers.
client_side_objects() {
  local kinds kind namespace name managers
  # shellcheck disable=SC2016
  local template='{{range .items}}{{$o := .metadata}}{{range $key, $_ := $o.annotations}}
    {{- if eq $key "kubectl.kubernetes.io/last-applied-configuration"}}
      {{- or $o.namespace "default"}}/{{$o.name}}/{{range $o.managedFields}}{{.manager}},{{end}}{{"\n"}}
    {{- end}}{{end}}{{end}}'
  printf '%s\n' "$@" >"$work/candidates"
  mapfile -t kinds < <(cut -d / -f 1 "$work/candidates" | grep . | sort -u)
  for kind in "${kinds[@]}"; do
    if ! admin get "$kind" --all-namespaces --show-managed-fields -o "go-template=$template" \
      >"$work/found" 2>"$work/error" && ! grep -q "doesn't have a resource type" "$work/error"; then
      cat "$work/error" >&2
      return 1
    fi
    while IFS=/ read -r namespace name managers; do
      if [[ $namespace == default ]]; then namespace=; fi
      if grep -qxF -- "$kind/$namespace/$name" "$work/candidates"; then echo "$kind/$namespace/$name/$managers"; fi
    done <"$work/found"
  done
}

# take_over drops the annotation, which can be as large as the object and shows a Secret's data. kubectl's fields become
# Slipway's, so that those which the new manifest lacks go; but the data in a ConfigMap or Secret is never given up.
take_over() {
  local found line object index patch managers
  found=$(client_side_objects "$@")
  while IFS= read -r line; do
    if [[ -z $line ]]; then continue; fi
    object=${line%/*}
    patch='{"op":"remove","path":"/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"}'
    IFS=, read -ra managers <<<"${line##*/}"
    for index in "${!managers[@]}"; do
      if [[ ${managers[index]} != kubectl-client-side-apply || ,${line##*/} == *,slipway,* ]]; then continue; fi
      if [[ $object == ConfigMap/* || $object == Secret/* ]]; then continue; fi
      patch+=',{"op":"test","path":"/metadata/managedFields/'$index'/manager","value":"kubectl-client-side-apply"}'
      patch+=',{"op":"replace","path":"/metadata/managedFields/'$index'/manager","value":"slipway"}'
      patch+=',{"op":"replace","path":"/metadata/managedFields/'$index'/operation","value":"Apply"}'
      break
    done
    say "taking over $object"
    on_object "$object" patch --type json --patch "[$patch]"
  done <<<"$found"
}

# This is the start of a JSON path to the annotations of the Gateway API's CRDs.
gateway_annotations='.metadata.annotations.gateway\.networking\.k8s\.io'

# check_crd NAME CHANNEL BUNDLE_VERSION VERSION...: refuses a CRD that would strand or strip stored objects.
check_crd() {
  local name=$1 channel=$2 bundle=$3 live_channel live_bundle stored version fields
  local afresh="Use what the cluster has; or back its objects up and delete its CRDs first."
  fields="{.metadata.name}|{$gateway_annotations/channel}|{$gateway_annotations/bundle-version}"
  if [[ ! -e $work/crds ]]; then
    admin get crds -o "jsonpath={range .items[*]}$fields|{.status.storedVersions[*]}{\"\\n\"}{end}" >"$work/crds"
  fi
  IFS='|' read -r _ live_channel live_bundle stored < <(grep -- "^$name|" "$work/crds") || return 0
  if [[ $bundle != - && $live_bundle ]] && ! is_at_most "${live_bundle%%-*}" "${bundle%%-*}"; then
    fail "the cluster has Gateway API $live_bundle, and going back to $bundle drops stored fields. $afresh"
  elif [[ $live_channel/$channel == experimental/standard ]]; then
    fail "the cluster has the Gateway API's experimental channel, and standard drops stored fields. $afresh"
  elif [[ $live_channel/$channel == standard/experimental ]] && has_safe_upgrades_binding; then
    fail "the safe-upgrades policy denies the Gateway API's experimental channel over standard. Delete the" \
      "ValidatingAdmissionPolicyBinding safe-upgrades.gateway.networking.k8s.io first."
  fi
  for version in $stored; do
    [[ " ${*:4} " == *" $version "* ]] || fail "the new $name drops $version, in which objects may be stored." \
      "Rewrite its objects, and take that version out of its status.storedVersions: see docs/addons.md."
  done
}

safe_upgrades_binding() { admin "$@" validatingadmissionpolicybinding safe-upgrades.gateway.networking.k8s.io; }

has_safe_upgrades_binding() {
  local found
  found=$(safe_upgrades_binding get --ignore-not-found) || fail "cannot read the Gateway API's safe-upgrades policy."
  [[ $found ]]
}
