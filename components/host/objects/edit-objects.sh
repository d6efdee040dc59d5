# shellcheck shell=bash
# This step applies, ahead of the other objects, the edits that a drain or a wait may need.
# It never fails for an object: that may need the work on nodes that follows, and the provider applies it again later.
: "${scripts:?}"
declare -a lifted reverted files kept_kinds
declare -A manifests managers
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"
source "$scripts/lib/garbage.sh"

# apply NAME MANAGER FILE
apply() {
  say "applying $1"
  admin apply --server-side --field-manager "$2" --force-conflicts -f "$3" 2>"$work/error" ||
    say "$1 is left until the nodes are done: $(first_error)"
}

# stage_of OBJECT. A pod reads its ConfigMaps, and the addresses of Services, when it starts.
stage_of() {
  case ${1%%/*} in
    Namespace) echo namespaces ;;
    *.apps) echo workloads ;;
    *) echo settings ;;
  esac
}

apply_manifests() {
  local stage object
  for stage in namespaces settings workloads; do
    for object in "${!manifests[@]}"; do
      if [[ $(stage_of "$object") != "$stage" ]]; then continue; fi
      apply "$object" "${managers[$object]}" - <<<"${manifests[$object]}"
    done
  done
}

# Each of $files is "SHA256 PATH". The step node-manifests says what is wrong with a file.
apply_files() {
  local file sha256 path
  for file in "${files[@]}"; do
    read -r sha256 path <<<"$file"
    if cp "$path" "$work/file.yaml" && [[ $(sha256sum <"$work/file.yaml") == "$sha256 "* ]] &&
      ! grep -q CustomResourceDefinition "$work/file.yaml"; then
      apply "$path" slipway "$work/file.yaml"
    fi
  done
}

# A budget with no selector covers no pod. Unlike a deletion, the provider can undo that.
lift_budgets() {
  local object
  for object in "${lifted[@]}"; do
    say "lifting $object"
    on_object "$object" patch --type merge --patch '{"spec":{"selector":null}}' || true
  done
}

delete_reverted() {
  local object is_provisional annotation='jsonpath={.metadata.annotations.slipway/provisional}'
  for object in "${reverted[@]}"; do
    if ! is_provisional=$(on_object "$object" get --ignore-not-found -o "$annotation" 2>"$work/error"); then
      grep -q "doesn't have a resource type" "$work/error" || fail "cannot read $object: $(first_error)"
    elif [[ $is_provisional ]]; then
      mark_deleted "$object" "this run"
      refuse_lost_data
      say "deleting $object"
      on_object "$object" delete --wait=false
    fi
  done
}

# A pod that crashes waits up to five minutes before it reads the Corefile again.
restart_crashed_dns() {
  local pod ready
  admin -n kube-system get pods -l k8s-app=kube-dns >"$work/pods" \
    -o 'jsonpath={range .items[*]}{.metadata.name} {.status.containerStatuses[0].ready}{"\n"}{end}'
  while read -r pod ready; do
    if [[ $ready == false ]]; then admin -n kube-system delete pod --ignore-not-found --wait=false "$pod"; fi
  done <"$work/pods"
}

begin
if ! eventually 10 admin get --raw /readyz; then
  say "the API server is not ready, so edits to objects are left until the nodes are done"
  exit 0
fi
apply_manifests
apply_files
lift_budgets
delete_reverted
if [[ ${manifests[ConfigMap/kube-system/coredns]:-} ]]; then restart_crashed_dns; fi
