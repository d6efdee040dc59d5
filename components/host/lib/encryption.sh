# shellcheck shell=bash disable=SC2154
# This library handles the keys of encryption at rest. Each provider is one line of the file, and the first one writes.
source "$scripts/lib/files.sh"

keys_file=/etc/kubernetes/slipway/encryption.yaml
plain='  - identity: {}'

provider_for() { echo "  - secretbox: {keys: [{name: $1, secret: \"$2\"}]}"; }
providers() { grep '^  - ' "$keys_file"; }
has_keys() { grep -qs secretbox "$keys_file"; }

reads_keys() { grep -qF "encryption-provider-config=$keys_file" /etc/kubernetes/manifests/kube-apiserver.yaml; }

# keys_config prints the file for the providers on stdin, without duplicates.
keys_config() {
  local line seen=$'\n'
  while IFS= read -r line; do
    if [[ $seen != *$'\n'"$line"$'\n'* ]]; then seen+=$line$'\n'; fi
  done
  printf '%s\n%s\n%s\n%s\n%s%s' 'apiVersion: apiserver.config.k8s.io/v1' 'kind: EncryptionConfiguration' resources: \
    '- resources: [secrets]' '  providers:' "$seen"
}

write_keys() { put_output "$keys_file" 600 keys_config; }

# A key that the host has always wins.
make_first_key() {
  local secret
  if [[ -e $keys_file ]]; then return 0; fi
  secret=$(head -c 32 /dev/urandom | base64) || fail "cannot read /dev/urandom for the encryption key."
  write_keys <<<"$(provider_for "key-$(date +%s)" "$secret")"$'\n'"$plain"
}

key_names_in_file() { providers | sed -nE 's/.*\{name: ([^,]+),.*/\1/p' | paste -sd ' '; }

# announce_keys NAMES: publishes the keys that this API server can read. No control plane can see another's file, so
# each annotates its Node with the names, after it has loaded a key and before it drops one.
announce_keys() {
  eventually "$kubeadm_seconds" admin annotate node "$node" --overwrite "slipway/encryption-keys=$1" ||
    fail "cannot note its encryption keys on its Node: $(tail -n 1 "$work/try")"
}

# etcd_prefix prints where the API server keeps its objects in etcd.
etcd_prefix() {
  local given
  given=$(sed -nE 's|^ *- --etcd-prefix=/?(.*[^/])/*$|/\1|p' /etc/kubernetes/manifests/kube-apiserver.yaml)
  echo "${given:-/registry}"
}

# matching is a grep that does not fail when it finds no line.
matching() { grep --text "$@" || (($? == 1)); }

# count_in_etcd KEY_PREFIX GREP_ARGUMENT...: prints how many values under the prefix have a first line that matches.
count_in_etcd() {
  etcdctl get --command-timeout 600s --prefix "$1" | matching -A 1 "^$1" | matching -v -e "^$1" -e '^--$' |
    matching -c "${@:2}"
}

# secrets_stored_as PATTERN: prints NAMESPACE/NAME of each Secret whose value in etcd begins like that.
secrets_stored_as() {
  local prefix
  prefix=$(etcd_prefix)/secrets/
  etcdctl get --command-timeout 600s --prefix "$prefix" | matching -B 1 "^$1" | matching "^$prefix" |
    cut -c $((${#prefix} + 1))-
}

# rewrite_secrets [FILE]: leaves out those that the file lists as NAMESPACE/NAME.
# The API server stores an object again, even unchanged, if it was not written by the first provider. kubectl makes only
# five requests a second for names on its command line, and has no such limit for the objects of a file.
rewrite_secrets() {
  local secrets start all batch=500
  local object='{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "\1", "name": "\2"}}'
  # A table holds no Secret's data.
  admin get secrets --all-namespaces --no-headers | sed -E 's|^([^ ]+) +([^ ]+).*|\1/\2|' >"$work/names" || return
  all=$(wc -l <"$work/names")
  matching -vxFf "${1:-/dev/null}" "$work/names" | sed -E "s|(.*)/(.*)|$object|" >"$work/secrets" || return
  mapfile -t secrets <"$work/secrets"
  for ((start = 0; start < ${#secrets[@]}; start += batch)); do
    say "storing every Secret again: $((all - ${#secrets[@]} + start)) of $all are done"
    printf '%s\n' "${secrets[@]:start:batch}" >"$work/secrets"
    if ! admin patch --filename "$work/secrets" --type merge --patch '{}' >/dev/null 2>"$work/refused"; then
      # A Secret that was deleted meanwhile is no failure.
      if grep -v NotFound "$work/refused"; then return 1; fi
    fi
  done
}
