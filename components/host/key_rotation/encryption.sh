# shellcheck shell=bash
# This step is one phase of moving the Secrets to the key $key_name, or to plain text if that is empty. Each phase ends
# on every control plane before the next begins, so every API server can always read what any other writes. Pulumi's
# flags can skip a step, so each phase also checks that on the live cluster.
: "${scripts:?}" "${node:?}" "${phase:?}" "${key_name?}" "${kubeadm_seconds:?}"
# Each of these is sent to one phase only.
: "${secret=}" "${control_planes=}" "${generation=}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/encryption.sh"

again="Run pulumi up with no --target or --exclude."

target() {
  if [[ -z $key_name ]]; then
    echo "$plain"
    return 0
  fi
  providers | grep -F "{name: $key_name," ||
    fail "it has not got the new key. $again If it has lost that key, increment security.encryptionKey."
}

# Writing the file again keeps only its providers' lines. A further resource in it could then no longer be read.
refuse_foreign_file() {
  if [[ -e $keys_file && $(<"$keys_file") != "$(providers | keys_config)" ]]; then
    fail "$keys_file was edited by hand, and changing the key would lose that edit. Undo the edit, and run again."
  fi
}

# use PROVIDERS
use() {
  local id
  if [[ ! -e $keys_file || $(<"$keys_file") != "$(keys_config <<<"$1")" ]]; then
    begin_change encryption
    write_keys <<<"$1"
  fi
  if is_in_progress encryption && reads_keys; then
    say "restarting kube-apiserver"
    id=$(container_of kube-apiserver --all)
    stop_static_pod kube-apiserver
    # Without a restart, the kubelet would wait longer after each phase, as it does after crashes.
    systemctl restart kubelet
    await_static_pod kube-apiserver "$id" || fail "the API server did not come back. Look at its log with crictl."
  fi
  end_change encryption
}

list_control_plane_nodes() {
  local line='- {.metadata.name} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}'
  admin get nodes -l node-role.kubernetes.io/control-plane -o "jsonpath={range .items[*]}$line{end}" >"$work/members"
  grep -qF -- "- $node " "$work/members"
}

# read_control_planes lists "ID NAME IP" in $work/members. Each member of a stacked etcd has an API server.
read_control_planes() {
  wait_for_api "$kubeadm_seconds"
  if etcd_is_separate; then
    eventually 30 list_control_plane_nodes || fail "cannot list the control planes: $(tail -n 1 "$work/try")"
  else
    eventually 30 read_etcd || fail "cannot list etcd's members: $(tail -n 1 "$work/try")"
  fi
}

add() {
  local before=$plain
  # A rolling update may have been cut off while it changed the manifest.
  replace_static_pods "$manifests" kube-apiserver
  if [[ -e $keys_file ]]; then
    before=$(providers)
  elif reads_keys; then
    fail "$keys_file is gone. Copy it from another control plane."
  fi
  use "$before"$'\n'"$plain${key_name:+$'\n'$(provider_for "$key_name" "${secret:?}")}"
  # Otherwise the rolling update announces them, once it has given the API server its flag.
  if [[ $key_name ]] && reads_keys; then announce_keys "$(key_names_in_file)"; fi
}

all_can_read_the_key() {
  local name keys
  while read -r _ name _; do
    keys=$(admin get node "$name" -o 'jsonpath={.metadata.annotations.slipway/encryption-keys}') || return
    if [[ " $keys " != *" $key_name "* ]]; then
      echo "the API server of $name cannot read the new key."
      return 1
    fi
  done <"$work/members"
}

promote() {
  local first
  first=$(target)
  if [[ $key_name ]]; then
    reads_keys || fail "the API server does not read $keys_file. Increment reconcile."
    read_control_planes
    eventually 10 all_can_read_the_key || fail "it still writes as before: $(tail -n 1 "$work/try") $again"
  fi
  use "$first"$'\n'"$(providers)"
}

# count_stored_the_old_way PREFIX: counts among the Secrets whose NAMESPACE/NAME has that prefix.
count_stored_the_old_way() {
  if [[ $key_name ]]; then
    count_in_etcd "$(etcd_prefix)/secrets/$1" -v "^k8s:enc:secretbox:v1:$key_name:"
  else
    count_in_etcd "$(etcd_prefix)/secrets/$1" '^k8s:enc:'
  fi
}

# This reads etcd itself, since no old key may be dropped on the API server's word alone.
none_is_stored_the_old_way() {
  local count
  count=$(count_stored_the_old_way '') || return
  if [[ $count != 0 ]]; then
    echo "$count Secrets are still stored the old way."
    return 1
  fi
}

# all_write_the_new_way has each API server store a Secret, and looks in etcd at how it did.
all_write_the_new_way() {
  local name ip stored old probe=slipway-encryption-probe
  local remove=(admin -n kube-system delete secret "$probe" --ignore-not-found --wait=false)
  "${remove[@]}" || return
  while read -r _ name ip _; do
    admin --server "https://$(bracketed "$ip"):6443" -n kube-system create secret generic "$probe" || return
    stored=$(count_in_etcd "$(etcd_prefix)/secrets/kube-system/$probe" '') || stored=0
    old=$(count_stored_the_old_way "kube-system/$probe") || stored=0
    "${remove[@]}" || return
    if [[ $stored == 0 ]]; then
      echo "etcd does not show a Secret that the API server of $name has stored."
      return 1
    elif [[ $old != 0 ]]; then
      echo "the API server of $name still writes the old way."
      return 1
    fi
  done <"$work/members"
}

# A run that was stopped may have done many already.
all_are_rewritten() {
  local new_way='k8s[^:]'
  if [[ $key_name ]]; then new_way=k8s:enc:secretbox:v1:$key_name:; fi
  secrets_stored_as "$new_way" >"$work/done" && rewrite_secrets "$work/done" && none_is_stored_the_old_way
}

rewrite() {
  local name
  read_control_planes
  while read -r _ name _; do
    if [[ " ${control_planes:?} " != *" $name "* ]]; then
      fail "$name is a control plane that has not got the key. Remove it first."
    fi
  done <"$work/members"
  eventually 60 all_are_rewritten || fail "no key was dropped: $(tail -n 1 "$work/try")"
}

# A snapshot of etcd that somebody took by hand still needs the old keys.
keep_old_keys() {
  local directory copy
  # shellcheck source=/dev/null
  directory=$(
    source "$config/upkeep.env" || exit
    echo "${backup_folder:?}"
  ) || fail "it has no backup directory. $again"
  copy=$directory/encryption-keys-$node-$(date -u +%Y%m%dT%H%M%SZ).yaml
  say "keeping the old keys in $copy"
  (
    umask 077
    put "$copy" 600 <"$keys_file"
  )
}

drop() {
  local first
  first=$(target)
  [[ $(providers | sed -n 1p) == "$first" ]] || fail "no key was dropped: it still writes the old way. $again"
  read_control_planes
  # The writers come first, so that no Secret can be stored the old way after etcd has been read.
  if ! eventually 10 all_write_the_new_way || ! eventually 5 none_is_stored_the_old_way; then
    fail "no key was dropped: $(tail -n 1 "$work/try") $again"
  fi
  if [[ $(providers | matching -cvxF -e "$first" -e "$plain") != 0 ]]; then keep_old_keys; fi
  announce_keys "$key_name"
  use "$first"$'\n'"$plain"
  echo "encryptionKey=$generation" | put "$state/encrypted" 600
}

begin
lock
refuse_foreign_file
case $phase in
  add) add ;;
  promote) promote ;;
  rewrite) rewrite ;;
  drop) drop ;;
esac
