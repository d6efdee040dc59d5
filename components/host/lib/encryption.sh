# shellcheck shell=bash disable=SC2154
# The keys of encryption at rest. Each provider is one line of the file, and the first one writes.
source "$scripts/lib/files.sh"

keys_file=/etc/kubernetes/slipway/encryption.yaml
plain='  - identity: {}'

provider_for() { echo "  - secretbox: {keys: [{name: $1, secret: \"$2\"}]}"; }
providers() { grep '^  - ' "$keys_file"; }
has_keys() { grep -qs secretbox "$keys_file"; }

# Takes the providers on stdin, and drops any that stands twice.
write_keys() {
  local line seen=$'\n'
  while IFS= read -r line; do [[ $seen == *$'\n'"$line"$'\n'* ]] || seen+=$line$'\n'; done
  printf '%s\n%s\n%s\n%s\n%s%s' 'apiVersion: apiserver.config.k8s.io/v1' 'kind: EncryptionConfiguration' resources: \
    '- resources: [secrets]' '  providers:' "$seen" | put "$keys_file" 600
}

# A key that the host has always wins.
make_first_key() {
  [[ -e $keys_file ]] || { provider_for "key-$(date +%s)" "$(head -c 32 /dev/urandom | base64)" && echo "$plain"; } | write_keys
}

# The API server stores an object again, even unchanged, if it was not written by the first provider.
rewrite_secrets() {
  local namespace
  admin get secrets --all-namespaces -o 'jsonpath={range .items[*]}{.metadata.namespace}{"\n"}{end}' | sort -u >"$work/namespaces" || return
  while read -r namespace; do
    admin -n "$namespace" get secrets -o name | xargs -r kubectl --kubeconfig /etc/kubernetes/admin.conf \
      --cache-dir "$work/kubectl" -n "$namespace" patch --type merge --patch '{}' >/dev/null 2>"$work/refused" ||
      ! grep -v NotFound "$work/refused" || return
  done <"$work/namespaces"
}
