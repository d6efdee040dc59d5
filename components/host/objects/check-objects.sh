# shellcheck shell=bash
# Before any object changes, this step refuses what would lose stored data, and adopts what the cluster has already.
# $upgraded has, for each release that Helm will install or upgrade, the objects that it is to hold.
: "${scripts:?}" "${kubeadm_seconds:?}" "${nonce:?}"
declare -a crds newcomers reconciled deleted uninstalled new_releases adoptable kept_kinds replaceable
declare -A upgraded claim_templates rivals selectors
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"
source "$scripts/lib/garbage.sh"
source "$scripts/lib/releases.sh"

# mark_release_deleted RELEASE REVISION WANTED: marks the revision's objects that Helm does not keep and WANTED does not
# list.
mark_release_deleted() {
  local release=$1 revision=$2 wanted=$3 default api kind namespace name policy
  if [[ -z $revision ]]; then return 0; fi
  default=$(namespace_of "$release")
  save_manifest "$release" "$revision"
  if [[ ! -s $work/manifest.yaml ]]; then return 0; fi
  describe "$work/manifest.yaml" >"$work/held" \
    '{.apiVersion}|{.kind}|{.metadata.namespace}|{.metadata.name}|{.metadata.annotations.helm\.sh/resource-policy}'
  while IFS='|' read -r api kind namespace name policy; do
    if [[ $api == */* ]]; then kind+=.${api%/*}; fi
    namespace=${namespace:-$default}
    if [[ $policy != keep ]] && ! grep -qxF -e "$kind/$namespace/$name" -e "$kind//$name" <<<"$wanted"; then
      mark_deleted "$kind/$namespace/$name" "the Helm release ${release##*/}"
    fi
  done <"$work/held"
}

check_deletions() {
  local object release revision
  for object in "${deleted[@]}"; do mark_deleted "$object" "this run"; done
  for release in "${uninstalled[@]}"; do
    revision=$(last_revision "$release")
    mark_release_deleted "$release" "$revision" ""
  done
  for release in "${!upgraded[@]}"; do
    revision=$(current_revision "$release")
    mark_release_deleted "$release" "$revision" "${upgraded[$release]}"
  done
  refuse_lost_data
}

check_claim_templates() {
  local object
  for object in "${!claim_templates[@]}"; do
    if on_object "$object" patch --dry-run=server --type merge --patch "${claim_templates[$object]}" \
      2>"$work/error"; then
      continue
    fi
    if grep -qE 'updates to statefulset spec|immutable' "$work/error"; then
      fail "the chart changes spec.volumeClaimTemplates of StatefulSet ${object##*/}," \
        "which Kubernetes does not allow. Put it back." \
        "To change it and keep its pods and volumes: resize each claim with kubectl, if they grow, and" \
        "run: kubectl delete statefulset -n $(namespace_of "$object") ${object##*/} --cascade=orphan"
    fi
  done
}

refuse_foreign_releases() {
  local release revision
  for release in "${new_releases[@]}"; do
    revision=$(last_revision "$release")
    if [[ $revision ]] && ! is_one_of "$release" "${adoptable[@]}"; then
      fail "the cluster has a Helm release ${release##*/} in $(namespace_of "$release") that this state does not." \
        "To take it over, set adopt: true for one run. Otherwise give the chart another releaseName."
    fi
  done
}

# make_way refuses an addon that cannot be taken in place, before it deletes any workload that may be replaced.
make_way() {
  local object live in_the_way=()
  for object in "${!rivals[@]}"; do
    live=$(on_object "$object" get --ignore-not-found -o name)
    if [[ $live ]]; then fail "the cluster has $object, of another tool. ${rivals[$object]}"; fi
  done
  for object in "${!selectors[@]}"; do
    live=$(on_object "$object" get --ignore-not-found -o 'jsonpath={.spec.selector}')
    if [[ -z $live || $live == "${selectors[$object]}" ]]; then continue; fi
    is_one_of "$object" "${replaceable[@]}" || fail "$object has another selector, which cannot change. To replace" \
      "it, run: kubectl -n $(namespace_of "$object") delete ${object%%/*} ${object##*/}, and then pulumi up at once."
    in_the_way+=("$object")
  done
  for object in "${in_the_way[@]}"; do
    say "replacing $object"
    on_object "$object" delete
  done
}

ready_releases() {
  local release revisions
  for release in "${!upgraded[@]}"; do
    revisions=$(revisions_of "$release")
    if [[ $revisions ]] && is_one_of "$release" "${adoptable[@]}"; then
      say "taking over the Helm release ${release##*/}"
      add_blank_revision "$release"
      report "installed:$release=true"
    elif [[ ${revisions##* } == pending-* ]]; then
      say "resuming the Helm release ${release##*/}"
      add_blank_revision "$release"
    fi
  done
}

report_missing() {
  local kinds kind object
  mapfile -t kinds < <(printf '%s\n' "${reconciled[@]}" | cut -d / -f 1 | sed '/^$/d' | sort -u)
  for kind in "${kinds[@]}"; do
    admin get "$kind" --all-namespaces 2>"$work/error" \
      -o "jsonpath={range .items[*]}$kind/{.metadata.namespace}/{.metadata.name}{\"\\n\"}{end}" ||
      is_unknown_kind || fail "cannot list $kind: $(head -n 1 "$work/error")"
  done >"$work/existing"
  sed -i 's,^\([^/]*\)/default/,\1//,' "$work/existing"
  for object in "${reconciled[@]}"; do
    if ! grep -qxF -- "$object" "$work/existing"; then
      say "$object is missing"
      report "missing:$object=true"
    fi
  done
}

begin
wait_for_api "$kubeadm_seconds"
for crd in "${crds[@]}"; do
  read -ra fields <<<"$crd"
  check_crd "${fields[@]}"
done
refuse_foreign_releases
check_deletions
check_claim_templates
# The Gateway API's CRDs that only an older bundle had are adopted with it.
if [[ ${crds[*]} == *httproutes.gateway.networking.k8s.io* ]]; then
  mapfile -tO "${#newcomers[@]}" newcomers < <(
    sed -nE 's,^([^|]+\.gateway\.networking\.(x-)?k8s\.io)\|.*,CustomResourceDefinition.apiextensions.k8s.io//\1,p' \
      "$work/crds"
  )
fi
make_way
take_over "${newcomers[@]}"
ready_releases
report_missing
report "nonce=$nonce"
