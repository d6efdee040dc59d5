# shellcheck shell=bash disable=SC2154
# Founding a cluster from a backup: kubeadm init finds the CAs and etcd's data, and makes the rest anew.
source "$scripts/lib/nodes.sh"
source "$scripts/lib/etcd-image.sh"

restore_snapshot() {
  # A higher revision, so that no client takes what it remembers for newer.
  local options=(snapshot restore /scratch/etcd.db --bump-revision 1000000000 --mark-compacted)
  # A reset saves a copy of etcd's own file, which does not end with a hash as a snapshot does.
  if [[ $(value_in "$unpacked/info" source) == disk ]]; then options+=(--skip-hash-check); fi
  # Older images of 3.5 have only etcdctl.
  as_only_member etcdutl "${options[@]}" || as_only_member etcdctl "${options[@]}" || fail "etcd could not restore the snapshot."
  mv "$unpacked/data/member" /var/lib/etcd/
}

unpack_backup() {
  local unpacked=$etcd_scratch actual file
  say "restoring the backup"
  read -r actual _ < <(sha256sum "$state/backup.tar.gz")
  [[ $actual == "$backup_sha256" ]] || fail "the backup was damaged on its way to this host. Run again."
  new_etcd_scratch
  tar -xzf "$state/backup.tar.gz" --no-same-owner -C "$unpacked"
  for file in {ca,front-proxy-ca,etcd/ca}.crt sa.pub; do put "/etc/kubernetes/pki/$file" <"$unpacked/pki/$file"; done
  for file in {ca,front-proxy-ca,etcd/ca,sa}.key; do put "/etc/kubernetes/pki/$file" 600 <"$unpacked/pki/$file"; done
  file=$(value_in "$unpacked/info" encryption)
  if [[ -e $file ]] && [[ $(<"$file") != "$(<"$unpacked/encryption.yaml")" ]]; then
    fail "$file is not the one in the backup, whose Secrets need their own keys. Move it away."
  fi
  [[ -z $file ]] || put "$file" 600 <"$unpacked/encryption.yaml"
  restore_snapshot
  rm -rf "$unpacked"
}

# The snapshot still has the old hosts as Ready, and kubeadm lets no host join under the name of one that is.
forget_old_hosts() {
  local names name down='{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Restored"}]}}'
  admin -n kube-system delete configmap slipway-control-planes --ignore-not-found || return
  admin -n kube-system delete pods -l tier=control-plane --field-selector "spec.nodeName!=$node" --force --wait=false || return
  names=$(admin get nodes -o 'jsonpath={.items[*].metadata.name}') || return
  for name in $names; do
    if [[ " ${nodes[*]} " != *" $name "* ]]; then
      admin delete node "$name" --wait=false || return
    else
      uncordon "$name" || return
      [[ $name == "$node" ]] || admin patch node "$name" --subresource status -p "$down" || return
    fi
  done
}
