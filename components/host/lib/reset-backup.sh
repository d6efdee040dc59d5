# shellcheck shell=bash disable=SC2154
# This library takes the backup that can undo a reset. It reads the disk, since `destroy` needs no quorum.
# docs/backup.md has the format.
source "$scripts/lib/etcd-client.sh"
source "$scripts/lib/named-files.sh"
source "$scripts/lib/records.sh"

# etcd is stopped gracefully, so that its database holds every write that it has confirmed.
stop_etcd() {
  local seconds=1
  systemctl stop kubelet || return
  # Containers outlive a containerd that has stopped, and only it can stop them.
  systemctl start containerd || return
  # With a separate etcd the API server still works, and it needs a moment to leave the `kubernetes` Service.
  if etcd_is_separate; then seconds=15; fi
  stop_static_pod kube-apiserver $seconds || return
  stop_static_pod etcd 15
}

# stop_static_pod NAME SECONDS
stop_static_pod() {
  local ids id
  ids=$(crictl ps --quiet --label "io.kubernetes.pod.name=$1-$node") || return
  for id in $ids; do crictl --timeout 30s stop --timeout "$2" "$id" || return; done
}

# A control plane that is no member takes a snapshot if etcd still answers. The members' backups have the data too.
fetch_snapshot() {
  local url
  if url=$(a_voter); then
    etcdctl_at "$url" snapshot save "$fetched"
  else
    say "etcd does not answer, so this backup has only the keys"
  fi
}

# The draft holds links, so that the disk needs room only for the archive. What a damaged host lacks is left out.
link_what_it_holds() {
  local draft=$1 keys path
  keys=$(live_encryption_file) || return
  # A key file that no manifest names any more may still be what the stored Secrets need.
  if [[ -z $keys ]] && grep -qs secretbox /etc/kubernetes/slipway/encryption.yaml; then
    keys=/etc/kubernetes/slipway/encryption.yaml
  fi
  link_if_there /var/lib/etcd/member/snap/db "$draft/etcd.db" || return
  link_if_there "$fetched" "$draft/etcd.db" || return
  link_if_there /etc/kubernetes/pki "$draft/pki" || return
  link_if_there "$keys" "$draft/encryption.yaml" || return
  while IFS= read -r path; do link_if_there "$path" "$draft/files$path" || return; done < <(named_files)
  {
    node_record
    printf '%s\n' format=1 source=disk "node=$node" "taken=$(date -u +%FT%TZ)" "encryption=$keys"
  } >"$draft/info"
}

link_if_there() {
  if [[ ! -e $1 ]]; then return 0; fi
  mkdir -p "${2%/*}" || return
  ln -sfn "$1" "$2"
}

# write_reset_backup FILE
write_reset_backup() (
  umask 077
  mkdir -p "$work/backup" "$backup_folder" || exit
  fetched=$backup_folder/.slipway-$node.db
  trap 'rm -f "$fetched" "$fetched.part"' EXIT
  rm -f "$fetched"
  if etcd_is_elsewhere; then fetch_snapshot || exit; fi
  link_what_it_holds "$work/backup" || exit
  cd "$work/backup" || exit
  tar -c --dereference --hard-dereference -- * | gzip -1 >"$1.partial" || exit
  sync --data "$1.partial" || exit
  mv "$1.partial" "$1" || exit
  sync --data "$backup_folder"
)

back_up_before_reset() {
  local backup
  backup=$backup_folder/reset-$node-$(date -u +%Y%m%dT%H%M%SZ).tar.gz
  say "saving etcd's data and the keys in $backup"
  if ! { stop_etcd && write_reset_backup "$backup"; } 2>"$work/error"; then
    rm -f "$backup.partial"
    systemctl start kubelet || true
    fail "it was not reset, as no backup could be saved in $backup_folder ($(grep -m 1 . "$work/error"))." \
      "Make room there, or change backup.folder and run pulumi up; then run again."
  fi
}
