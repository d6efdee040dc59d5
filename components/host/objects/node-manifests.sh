# shellcheck shell=bash
# This step applies the manifests that are files on this host, and deletes what they no longer hold.
# $files has "SHA256 WAIT PATH" for each. The report lists their objects, and comes back as $applied_before.
: "${scripts:?}" "${node:?}" "${attempt:?}" "${ready_seconds:?}"
declare -a files applied_before of_other_sources being_deleted kept_kinds built_in
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"
source "$scripts/lib/garbage.sh"

declare -A file_of=()
awaited=()

read_file() {
  local copy=$1 sha256=$2 wait=$3 path=$4 actual listed api kind namespace name object
  [[ -f $path ]] ||
    fail "$path does not exist on $node, the first control plane. For a file where Pulumi runs, use path."
  (($(stat -Lc %s "$path") <= 32 << 20)) || fail "$path on $node is larger than 32 MiB, which is the limit. Split it."
  # The file is copied, so that what is applied is what was checked.
  cp "$path" "$copy"
  read -r actual _ < <(sha256sum "$copy")
  [[ $actual == "$sha256" ]] || fail "wrong checksum: $path on $node has sha256 $actual, not $sha256."
  listed=$(describe "$copy" '{.apiVersion}|{.kind}|{.metadata.namespace}|{.metadata.name}' 2>"$work/error") || listed=''
  if [[ -z $listed ]]; then fail "$path on $node holds no valid objects: $(first_error | sed "s|$copy|the file|")"; fi
  while IFS='|' read -r api kind namespace name; do
    if [[ $api == */* ]]; then kind+=.${api%/*}; fi
    if [[ $namespace == default ]]; then namespace=; fi
    object=$kind/$namespace/$name
    claim "$object" "$path"
    if [[ $wait == true ]]; then awaited+=("$object"); fi
  done <<<"$listed"
}

claim() {
  if [[ ${file_of[$1]:-} ]] || is_one_of "$1" "${of_other_sources[@]}"; then
    fail "$2 on $node defines $1, as ${file_of[$1]:-another source} does. Keep one."
  elif is_one_of "$1" "${being_deleted[@]}"; then
    fail "$2 on $node defines $1, which this run would then delete. Stop managing the old source with managed: false," \
      "run up, and remove it; then add this one."
  fi
  file_of[$1]=$2
}

check_crds() {
  local fields gateway="-{$gateway_annotations/channel} -{$gateway_annotations/bundle-version}"
  describe "$1" "{.kind} {.metadata.name} $gateway {.spec.versions[*].name}" |
    sed -E 's/ -([a-z])/ \1/g' >"$work/described"
  while read -ra fields; do
    if [[ ${fields[0]} == CustomResourceDefinition ]]; then check_crd "${fields[@]:1}"; fi
  done <"$work/described"
}

# All files are applied together, and again while an object only lacks what another of them makes.
apply_files() {
  local deadline=$((SECONDS + 60))
  until admin apply --server-side --field-manager slipway --force-conflicts -f "$work/files" 2>"$work/error"; do
    if ((SECONDS >= deadline)) || ! grep -qE 'no matches for kind|failed calling webhook|not found' "$work/error"; then
      fail "the API server refused an object: $(first_error)"
    fi
    sleep 1
  done
}

await() {
  local limit=(--timeout "${ready_seconds}s" --request-timeout 0)
  case $1 in
    Deployment.apps/* | DaemonSet.apps/* | StatefulSet.apps/*) on_object "$1" rollout status "${limit[@]}" ;;
    CustomResourceDefinition.*) on_object "$1" wait --for condition=Established "${limit[@]}" ;;
    Job.batch/*) on_object "$1" wait --for condition=Complete "${limit[@]}" ;;
  esac || fail "$1 of ${file_of[$1]} was not ready after $ready_seconds s. Look at its pods, or set wait: false."
}

is_still_wanted() { [[ ${file_of[$1]:-} ]] || is_one_of "$1" "${of_other_sources[@]}" "${built_in[@]}"; }

check_pruning() {
  local object
  for object in "${applied_before[@]}"; do
    if ! is_still_wanted "$object" && ! is_one_of "${object%%/*}" "${kept_kinds[@]}"; then
      mark_deleted "$object" "this run"
    fi
  done
  refuse_lost_data
}

prune() {
  if is_still_wanted "$1"; then
    return
  elif is_one_of "${1%%/*}" "${kept_kinds[@]}"; then
    say "keeping $1 in the cluster"
  else
    say "deleting $1"
    on_object "$1" delete --ignore-not-found --timeout 120s 2>"$work/error" ||
      is_unknown_kind || fail "cannot delete $1: $(head -n 1 "$work/error")"
  fi
}

begin
lock
wait_for_api 60
mkdir "$work/files"
for index in "${!files[@]}"; do
  read -r sha256 wait path <<<"${files[index]}"
  read_file "$work/files/$index.yaml" "$sha256" "$wait" "$path"
  check_crds "$work/files/$index.yaml"
done
check_pruning
take_over "${!file_of[@]}"
if ((${#files[@]} > 0)); then apply_files; fi
for object in "${awaited[@]}"; do await "$object"; done
for object in "${applied_before[@]}"; do prune "$object"; done
report "attempt=$attempt"
for object in "${!file_of[@]}"; do report "object:$object=${file_of[$object]}"; done
