# shellcheck shell=bash disable=SC2154
# This library reads Helm releases from the Secrets that hold their revisions. A release is named
# Release.helm.sh/NAMESPACE/NAME.

namespace_of() {
  local namespace
  IFS=/ read -r _ namespace _ <<<"$1"
  echo "${namespace:-default}"
}

# revisions_of prints "NUMBER STATUS" for each revision, the newest last.
revisions_of() {
  admin -n "$(namespace_of "$1")" get secrets -l "owner=helm,name=${1##*/}" \
    -o 'jsonpath={range .items[*]}{.metadata.labels.version} {.metadata.labels.status}{"\n"}{end}' | sort -n
}

# last_revision prints the number of the newest revision, if there is one. Helm uninstalls what that holds.
last_revision() { revisions_of "$1" | tail -n 1 | cut -d ' ' -f 1; }

# current_revision prints the number of the revision that Helm compares an upgrade with, if there is one.
current_revision() {
  local revisions deployed
  revisions=$(revisions_of "$1")
  deployed=$(sed -n '/ deployed$/p' <<<"$revisions")
  tail -n 1 <<<"${deployed:-$revisions}" | cut -d ' ' -f 1
}

# read_revision RELEASE NUMBER TEMPLATE: prints the Go template, in which .release is the revision.
# It is wrapped as an object, since kubectl is the only reader of JSON on a host.
read_revision() {
  {
    printf '{"apiVersion":"slipway/v1","kind":"Revision","metadata":{"name":"revision"},"release":'
    admin -n "$(namespace_of "$1")" get secret "sh.helm.release.v1.${1##*/}.v$2" -o 'jsonpath={.data.release}' |
      base64 -d | base64 -d | gzip -d
    printf '}'
  } >"$work/revision.json"
  admin label --local -f "$work/revision.json" slipway=probe -o "go-template=$3"
}

# save_manifest RELEASE NUMBER: $work/manifest.yaml gets the revision's objects. It is empty if there are none.
save_manifest() {
  read_revision "$1" "$2" '{{or .release.manifest ""}}' >"$work/manifest.yaml"
  if ! grep -q '^[^#]*kind' "$work/manifest.yaml"; then : >"$work/manifest.yaml"; fi
}

# json_string prints a JSON string of stdin. JSON has no raw line breaks or tabs, and a manifest has no other control
# characters.
json_string() {
  printf '"'
  sed 's/[\\"]/\\&/g; s/\t/\\t/g; s/\r/\\r/g; s/$/\\n/' | tr -d '\n'
  printf '"'
}

# add_blank_revision adds a failed revision that has the objects of the last one, and no values. That changes no object,
# and does two jobs.
# Helm refuses to upgrade a release whose last revision is pending, as a killed run leaves it. And Pulumi would save
# the values of a release that it imports as plain text.
add_blank_revision() {
  local name=${1##*/} namespace last chart content
  namespace=$(namespace_of "$1")
  last=$(last_revision "$1")
  save_manifest "$1" "$last"
  chart=$(read_revision "$1" "$last" \
    '{{with .release.chart.metadata}}{"apiVersion":"v2","name":"{{.name}}","version":"{{.version}}"}{{end}}')
  content=$({
    printf '{"name":"%s","namespace":"%s","version":%d,' "$name" "$namespace" $((last + 1))
    printf '"info":{"status":"failed","description":"Added by Slipway before an upgrade"},'
    printf '"chart":{"metadata":%s},"manifest":' "$chart"
    json_string <"$work/manifest.yaml"
    printf '}'
  } | gzip | base64 -w 0)
  cat >"$work/blank.yaml" <<END
apiVersion: v1
kind: Secret
type: helm.sh/release.v1
metadata:
  name: sh.helm.release.v1.$name.v$((last + 1))
  namespace: "$namespace"
  labels: {owner: helm, name: "$name", status: failed, version: "$((last + 1))"}
stringData:
  release: $content
END
  admin create -f "$work/blank.yaml"
}
