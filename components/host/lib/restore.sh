# shellcheck shell=bash disable=SC2154
# This library bootstraps a cluster from a backup. kubeadm init finds the CAs and etcd's data, and makes the rest anew.
source "$scripts/lib/bundles.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/etcd-image.sh"
source "$scripts/lib/restored-files.sh"

# An init goes on when Pulumi is killed, so the host may have a cluster that the state has not heard of. That cluster
# may be in use by now. It is never replaced, and never passed off as the one that the stack file asks for.
require_same_origin() {
  local path sum again="To start over, run pulumi destroy first."
  path=$(value_in "$state/member" restoreFrom) sum=$(value_in "$state/member" backup)
  if [[ $backup_sha256 && -z $path ]]; then
    fail "an earlier run has made a cluster here, from no backup. Remove restoreFrom to keep it. $again"
  elif [[ -z $backup_sha256 ]]; then
    if [[ $path && $adopts == false ]]; then
      fail "an earlier run has restored $path here. Put restoreFrom back, or set adopt, to keep that cluster. $again"
    fi
  elif [[ $sum ]]; then
    [[ $sum == "$backup_sha256" ]] ||
      fail "an earlier run has restored another backup here: $path, with the SHA-256 $sum. Name that one to keep" \
        "the cluster. $again"
  # Only the first control plane records the checksum.
  elif ! grep -qxF -- "restoreFrom=$path" <<<"$record"; then
    fail "an earlier run has restored another backup here: $path. Name that one to keep the cluster. $again"
  fi
}

# restore_snapshot [OPTION]...
restore_snapshot() {
  # The revision is increased, so that no client takes its cache for newer than the cluster.
  local options=(snapshot restore /scratch/etcd.db --bump-revision 1000000000 --mark-compacted "$@")
  # Older images of 3.5 have only etcdctl.
  if ! as_only_member etcdutl "${options[@]}"; then
    as_only_member etcdctl "${options[@]}" || fail "etcd could not restore the snapshot."
  fi
  mv "$etcd_scratch/data/member" /var/lib/etcd/
}

# The user's files are under files/, except for those that were among the PKI and an older backup's encryption config.
put_back_users_files() {
  local files=$unpacked/files keys copy name
  mkdir -p "$files"
  while IFS= read -r copy; do
    name=${copy#"$unpacked/pki/"}
    case ${name%.*} in
      ca | sa | apiserver | apiserver-etcd-client | apiserver-kubelet-client | front-proxy-ca | front-proxy-client) ;;
      etcd/ca | etcd/server | etcd/peer | etcd/healthcheck-client | ca-signer) ;;
      *) install -D -m "$(stat -c %a "$copy")" "$copy" "$files/etc/kubernetes/pki/$name" ;;
    esac
  done < <(files_in "$unpacked/pki")
  keys=$(value_in "$unpacked/info" encryption)
  # Slipway's own key file reaches the other control planes as it does in any cluster.
  if [[ $keys == /etc/kubernetes/slipway/encryption.yaml ]]; then
    require_same_keys "$keys" "$unpacked/encryption.yaml"
    put "$keys" 600 <"$unpacked/encryption.yaml"
  elif [[ $keys ]]; then
    install -D -m 600 "$unpacked/encryption.yaml" "$files$keys"
  fi
  put_back_files "$files" "$keys"
}

# unpack_backup_files puts back all but the snapshot, which it leaves in $etcd_scratch.
unpack_backup_files() {
  local unpacked=$etcd_scratch actual file
  say "restoring the backup"
  read -r actual _ < <(sha256sum "$state/backup.tar.gz")
  [[ $actual == "$backup_sha256" ]] || fail "the backup was damaged on its way to this host. Run again."
  new_etcd_scratch
  tar -xzf "$state/backup.tar.gz" --no-same-owner -C "$unpacked"
  for file in {ca,front-proxy-ca,etcd/ca}.crt sa.pub; do put "/etc/kubernetes/pki/$file" <"$unpacked/pki/$file"; done
  for file in {ca,front-proxy-ca,etcd/ca,sa}.key; do put "/etc/kubernetes/pki/$file" 600 <"$unpacked/pki/$file"; done
  keep_signer /etc/kubernetes/pki/ca.crt
  put_back_users_files
  require_needed_files
  echo "taken=$(value_in "$unpacked/info" taken | tail -n 1)" | put "$config/restored" 600
}

unpack_backup() {
  unpack_backup_files
  # A reset saves a copy of etcd's own file, which does not end with a hash as a snapshot does.
  if [[ $(value_in "$etcd_scratch/info" source) == disk ]]; then
    restore_snapshot --skip-hash-check
  else
    restore_snapshot
  fi
  rm -rf "$etcd_scratch"
}

# The snapshot still has the old hosts as Ready, and kubeadm lets no host join under the name of one that is.
remove_old_nodes() {
  local names name down='{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Restored"}]}}'
  admin -n kube-system delete configmap slipway-control-planes --ignore-not-found || return
  admin -n kube-system delete pods -l tier=control-plane --field-selector "spec.nodeName!=$node" \
    --force --wait=false || return
  names=$(admin get nodes -o 'jsonpath={.items[*].metadata.name}') || return
  for name in $names; do
    if [[ " ${nodes[*]} " != *" $name "* ]]; then
      admin delete node "$name" --wait=false || return
    else
      uncordon "$name" || return
      if [[ $name != "$node" ]]; then admin patch node "$name" --subresource status -p "$down" || return; fi
    fi
  done
  remove_orphaned_pods
}

# Kubernetes would leave them listed as running for a minute, and start no replacement meanwhile.
remove_orphaned_pods() {
  local names name pods pod
  names=$(admin get pods --all-namespaces -o 'jsonpath={range .items[*]}{.spec.nodeName}{"\n"}{end}' | sort -u) ||
    return
  for name in $names; do
    if [[ " ${nodes[*]} " == *" $name "* ]]; then continue; fi
    # Nothing starts these again, so the end of the restore names them.
    pods=$(pods_on "$name" 'not .metadata.ownerReferences') || return
    for pod in $pods; do
      if ! grep -qxF "lost=$pod" "$config/restored"; then echo "lost=$pod" >>"$config/restored"; fi
    done
    admin delete pods --all-namespaces --field-selector "spec.nodeName=$name" --force --wait=false || return
  done
}
