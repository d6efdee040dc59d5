# shellcheck shell=bash disable=SC2154
# At each start etcd replays its log from its last raft snapshot. From 3.6 on, a snapshot in the middle of that replay
# has today's members and an earlier day's voters, and at its next start the member counts the wrong voters. This
# library has the member save one at the end of its log, before a change that would cause one in the middle.
source "$scripts/lib/etcd.sh"

# Only digits are printed, since the value is the user's text and bash's arithmetic would evaluate it.
snapshot_count_in() { sed -nE 's/^ *- --snapshot-count=0*([0-9]+)$/\1/p' "$1" | tail -n 1; }

# etcd 3.6 takes the first entries of a log of 3.5 for a downgrade, which forces a snapshot.
replays_a_log_of_3_5() {
  local snapshots=(/var/lib/etcd/member/snap/*.snap)
  [[ $(image_of etcd) == *:3.5.* ]] && ((${#snapshots[@]} == 0))
}

# lowers_snapshot_count WANTED_MANIFEST
lowers_snapshot_count() {
  local now wanted
  now=$(snapshot_count_in "$manifests/etcd.yaml") wanted=$(snapshot_count_in "$1")
  ((${wanted:-0} < ${now:-0}))
}

# etcd has no command for that. The caller's own manifest then puts the count back.
save_raft_snapshot() {
  require_spare_member
  say "having etcd save a raft snapshot"
  mkdir -p "$work/snapshot"
  sed 's/--snapshot-count=.*/--snapshot-count=1/' "$manifests/etcd.yaml" >"$work/snapshot/etcd.yaml"
  replace_static_pods "$work/snapshot" etcd
}
