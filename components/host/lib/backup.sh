# shellcheck shell=bash disable=SC2154
# This library takes a backup on a control plane. docs/backup.md has the format.
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/records.sh"
source "$scripts/lib/named-files.sh"

etcd_size() {
  if etcd_is_elsewhere; then
    etcd_url=$(a_voter) etcdctl endpoint status -w fields | sed -n 's/^"DBSize" : //p'
  else
    stat -c %s /var/lib/etcd/member/snap/db
  fi
}

# etcd_disk_fits COPIES: says whether etcd's disk has room for that many copies of its data, and for one more file of
# its write-ahead log. etcd stops on a full disk.
etcd_disk_fits() {
  local size free
  size=$(etcd_size)
  free=$(($(stat -f -c '%a * %S' /var/lib/etcd)))
  ((free >= $1 * ${size:-0} + (64 << 20)))
}

# collect_files DIRECTORY: copies there all that a backup holds, except the snapshot.
collect_files() {
  local draft=$1 keys file
  cp -rL /etc/kubernetes/pki "$draft/pki"
  if [[ ! -e $manifests/kube-apiserver.yaml ]]; then
    fail "$manifests/kube-apiserver.yaml is gone, so the keys that a backup needs are unknown. Increment reconcile."
  fi
  keys=$(live_encryption_file)
  if [[ $keys ]]; then
    cp -L "$keys" "$draft/encryption.yaml" ||
      fail "$keys cannot be read, and a backup's Secrets need it. Copy it from another control plane or a backup."
  fi
  named_files | while IFS= read -r file; do
    mkdir -p "$draft/files${file%/*}"
    cp -L --preserve=mode "$file" "$draft/files$file"
  done
  node_record >"$draft/info"
  printf '%s\n' format=1 "node=$node" "taken=$(date -u +%FT%TZ)" "encryption=$keys" >>"$draft/info"
}

# pack_backup prints the archive. It takes no room in the backup directory.
pack_backup() (
  draft=$work/backup snapshot=/var/lib/etcd/slipway-snapshot.db
  trap 'rm -rf "$draft" "$snapshot" "$snapshot.part"' EXIT
  umask 077
  rm -f "$snapshot" "$snapshot.part"
  mkdir -p "$draft" /var/lib/etcd
  # An etcd member that is cut off would return its stale data without an error.
  is_healthy etcd || fail "etcd on $node is not healthy, so no backup was taken."
  # etcd's container can write the snapshot nowhere else.
  etcd_disk_fits 1 || fail "the disk of /var/lib/etcd has no room for a snapshot. Free some space there, and run again."
  collect_files "$draft"
  if etcd_is_elsewhere; then etcd_url=$(a_voter); fi
  etcdctl snapshot save "$snapshot" >&2
  ln -s "$snapshot" "$draft/etcd.db"
  cd "$draft" || exit
  tar -c --dereference -- * | gzip -1
)

# for_leaving_the_host passes a backup from stdin to stdout, encrypted if the stack has a key for that.
for_leaving_the_host() {
  if [[ -z $backup_recipient ]]; then
    cat
    return
  fi
  has openssl || fail "backup.encryptTo needs openssl, which $node does not have. Add it to hosts.packages."
  printf '%s' "$backup_recipient" >"$work/recipient.pem"
  openssl cms -encrypt -binary -stream -outform DER -aes256 -recip "$work/recipient.pem" -keyopt rsa_padding_mode:oaep
}

# backups_of KIND: prints their paths, one to a line, oldest first.
backups_of() {
  local file
  for file in "$backup_folder/$1-$node-"????????T??????Z.tar.gz; do printf '%s\n' "$file"; done
}

# prune_backups KIND COUNT [FILE]: deletes the oldest until that many are left. FILE always stays; without it, the
# newest that can be read does.
prune_backups() {
  local all excess index file spared=${3:-}
  mapfile -t all < <(backups_of "$1")
  excess=$((${#all[@]} - $2))
  if ((excess <= 0)); then return 0; fi
  for ((index = ${#all[@]} - 1; index >= 0; index--)); do
    if [[ -z $spared ]] && gzip --test "${all[index]}" 2>/dev/null; then spared=${all[index]}; fi
  done
  for file in "${all[@]}"; do
    if ((excess > 0)) && [[ $file != "$spared" ]]; then
      rm -- "$file"
      excess=$((excess - 1))
    fi
  done
}

# write_backup FILE: sets $has_room. Any other failure ends the step.
write_backup() {
  local partial=$backup_folder/.slipway-$node.partial statuses
  has_room=true
  if [[ $(stat -Lc %d "$backup_folder") == "$(stat -Lc %d /var/lib/etcd)" ]] && ! etcd_disk_fits 2; then
    has_room=false
    return
  fi
  # `||` or `if` would switch errexit off inside the pipeline.
  set +e
  (
    set -e
    pack_backup
  ) | (
    set -e
    umask 077
    cat >"$partial"
    sync --data "$partial"
  ) 2>"$work/write-error"
  statuses=("${PIPESTATUS[@]}")
  set -e
  if [[ ${statuses[*]} == "0 0" ]]; then
    mv "$partial" "$1"
    return
  fi
  rm -f "$partial"
  if ! grep -qE 'No space left|Disk quota' "$work/write-error"; then
    cat "$work/write-error"
    exit 1
  fi
  has_room=false
}

# back_up_for_a_change keeps a backup as one of an upgrade, and has it copied. The change does not wait for the copy.
back_up_for_a_change() {
  # shellcheck source=/dev/null
  source "$config/upkeep.env"
  keep_backup upgrade
  systemd-run --quiet --collect --no-block bash "$home/current/timer.sh" copy "$backup"
}

# keep_backup KIND: sets $backup.
keep_backup() {
  local kind has_room
  backup=$backup_folder/$1-$node-$(date -u +%Y%m%dT%H%M%SZ).tar.gz
  say "taking a backup: $backup"
  make_private_directory "$backup_folder"
  make_private_directory /var/lib/etcd
  # A step that was killed may have left this.
  rm -rf "$backup_folder/.slipway-$node"
  # Pruning also comes first, so that a lower backup.keep makes room.
  for kind in scheduled upgrade; do prune_backups "$kind" "$backup_keep"; done
  write_backup "$backup"
  if [[ $has_room == false ]] && ((backup_keep > 1 && $(backups_of "$1" | wc -l) == backup_keep)); then
    # The oldest would go once the new one is there.
    prune_backups "$1" $((backup_keep - 1))
    write_backup "$backup"
  fi
  if [[ $has_room == false ]]; then
    fail "$backup_folder is full (No space left on device). Free some space there, or lower backup.keep and run up."
  fi
  prune_backups "$1" "$backup_keep" "$backup"
}
