# shellcheck shell=bash
# One phase of moving the Secrets to the key $key_name, or to plain text if that is empty. Each phase ends on every
# control plane before the next begins, so every API server can always read what any other writes.
: "${scripts:?}" "${phase:?}" "${key_name?}" "${kubeadm_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/encryption.sh"

is_in_use() { grep -qF "encryption-provider-config=$keys_file" "$manifests/kube-apiserver.yaml"; }
target() { if [[ $key_name ]]; then providers | grep -F "{name: $key_name,"; else echo "$plain"; fi; }

# use PROVIDERS
use() {
  local id
  [[ -e $keys_file && $1 == "$(providers)" ]] || { remember encryption && write_keys <<<"$1"; }
  if is_unproven encryption && is_in_use; then
    say "restarting kube-apiserver"
    id=$(container_of kube-apiserver --all)
    [[ -z $id ]] || crictl --timeout 30s stop --timeout 5 "$id"
    # Or the kubelet would wait longer after each phase, as it does after crashes.
    systemctl restart kubelet
    await_static_pod kube-apiserver "$id" || fail "the API server did not come back. Look at its log with crictl."
  fi
  forget encryption
}

add() {
  local before=$plain
  if [[ -e $keys_file ]]; then before=$(providers); elif is_in_use; then fail "$keys_file is gone. Copy it from another control plane."; fi
  use "$before${key_name:+$'\n'$(provider_for "$key_name" "${secret:?}")}"
}

promote() {
  local first
  [[ -z $key_name ]] || is_in_use || fail "the API server does not read $keys_file. Raise reconcile."
  first=$(target)
  use "$(echo "$first" && { providers | grep -vxF -- "$first" || true; })"
}

# From etcd itself, since no old key may be dropped on the API server's word alone.
all_are_rewritten() {
  local others test=(-c '^k8s:enc:')
  [[ -z $key_name ]] || test=(-vc "^k8s:enc:secretbox:v1:$key_name:")
  rewrite_secrets || return
  others=$(set +e && etcdctl get --command-timeout 120s --prefix /registry/secrets/ | grep -aA 1 '^/registry/secrets/' |
    grep -avE '^(/registry/secrets/|--$)' | grep -a "${test[@]}" || [[ ${PIPESTATUS[0]} == 0 ]] || echo "an unknown number of")
  [[ $others == 0 ]] || { echo "${others##*$'\n'} Secrets are still stored the old way." && return 1; }
}

rewrite() {
  local name
  wait_for_api "$kubeadm_seconds"
  eventually 30 read_etcd
  while read -r _ name _; do
    [[ " ${control_planes:?} " == *" $name "* ]] || fail "$name is a control plane that has not got the key. Remove it first."
  done <"$work/members"
  say "storing every Secret again"
  eventually 60 all_are_rewritten || fail "no key was dropped: $(tail -n 1 "$work/try")"
}

drop() {
  local first
  first=$(target)
  [[ $(providers | sed -n 1p) == "$first" ]] || fail "$keys_file has changed meanwhile, so no key was dropped. Run again."
  use "$first${key_name:+$'\n'$plain}"
  echo "encryptionKey=${generation?}" | put "$state/encrypted" 600
}

begin
lock
"$phase"
