# shellcheck shell=bash
# For `reconcile`, this step applies again what Helm last installed. An upgrade would run hooks, and may render new
# passwords.
: "${scripts:?}" "${reconcile:?}"
declare -a releases
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/takeover.sh"
source "$scripts/lib/releases.sh"

# A Job that is gone has done its work, and must not run again.
without_jobs() {
  rm -rf "$work/documents"
  mkdir "$work/documents"
  csplit --quiet --digits 5 --prefix "$work/documents/" "$work/manifest.yaml" '/^---/' '{*}'
  for document in "$work"/documents/*; do
    if ! grep -qE "^kind: *[\"']?Job\\b" "$document"; then cat "$document"; fi
  done
}

restore() {
  local name=${1##*/} namespace revision
  namespace=$(namespace_of "$1")
  revision=$(current_revision "$1")
  [[ $revision ]] || fail "the Helm release $name is gone from $namespace. To install it again: pulumi up --refresh"
  save_manifest "$1" "$revision"
  without_jobs >"$work/objects.yaml"
  if ! grep -q '^[^#]*kind' "$work/objects.yaml"; then return 0; fi
  say "restoring the objects of the Helm release $name"
  # The flag --namespace would refuse the objects that name another namespace.
  cp /etc/kubernetes/admin.conf "$work/kubeconfig"
  kubectl --kubeconfig "$work/kubeconfig" config set-context --current --namespace "$namespace"
  # Helm upgrades only objects that have these.
  admin label --local --overwrite -f "$work/objects.yaml" -o json app.kubernetes.io/managed-by=Helm |
    admin annotate --local --overwrite -f - -o json "meta.helm.sh/release-name=$name" \
      "meta.helm.sh/release-namespace=$namespace" >"$work/objects.json"
  admin --kubeconfig "$work/kubeconfig" apply --server-side --field-manager slipway-release --force-conflicts \
    -f "$work/objects.json" 2>"$work/error" || fail "cannot restore the Helm release $name: $(first_error)"
}

begin
wait_for_api 60
for release in "${releases[@]}"; do restore "$release"; done
report "reconcile=$reconcile"
