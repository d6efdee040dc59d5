# shellcheck shell=bash disable=SC2154
# Taking a backup on this control plane. docs/backup.md has the format.
source "$scripts/lib/static-pods.sh"
source "$scripts/lib/records.sh"

# Prints the archive. The draft is on disk, since a snapshot can be larger than /run.
pack_backup() (
  draft=$backup_folder/.slipway-$node snapshot=/var/lib/etcd/slipway-snapshot.db
  trap 'rm -rf "$draft" "$snapshot" "$snapshot.part"' EXIT
  umask 077
  rm -rf "$draft"
  mkdir -p "$draft"
  # A member that is cut off would hand over its stale data without complaint.
  is_healthy etcd || fail "etcd on $node is not healthy, so no backup was taken."
  etcdctl snapshot save "$snapshot" >&2
  mv "$snapshot" "$draft/etcd.db"
  cp -rL /etc/kubernetes/pki "$draft/pki"
  [[ -z $encryption_file ]] || cp -L "$encryption_file" "$draft/encryption.yaml"
  { member_record && printf '%s\n' format=1 "node=$node" "taken=$(date -u +%FT%TZ)" "encryption=$encryption_file"; } >"$draft/info"
  tar -cC "$draft" info etcd.db pki ${encryption_file:+encryption.yaml} | gzip -1
)

# keep_backup KIND: sets $backup. Older ones of its kind go only once it is safely there.
keep_backup() {
  local all partial=$backup_folder/.slipway-$node.partial
  backup=$backup_folder/$1-$node-$(date -u +%Y%m%dT%H%M%SZ).tar.gz
  say "taking a backup: $backup"
  (umask 077 && mkdir -p "$backup_folder" && : >"$partial")
  pack_backup >"$partial"
  sync "$partial"
  mv "$partial" "$backup"
  all=("$backup_folder/$1-$node-"????????T??????Z.tar.gz)
  ((${#all[@]} <= backup_keep)) || rm -- "${all[@]:0:${#all[@]}-backup_keep}"
}
