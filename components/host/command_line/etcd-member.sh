# shellcheck shell=bash
# This step is `slipway etcd` on one member. $action is `status`, `defrag` or `disarm`.
: "${scripts:?}" "${action:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/backup.sh"
source "$scripts/lib/etcd.sh"

# A leader that is busy with its disk would stall every member.
hand_over_leadership() {
  local own other
  own=$(value_in "$state/member" ip)
  read_etcd
  other=$(grep ' false$' "$work/members" | grep -wFf "$work/healthy" | grep -vF " $own " | sed -n 1p) || return 0
  # It fails unless this member leads.
  etcdctl move-leader "${other%% *}" || true
}

defrag() {
  begin
  lock
  is_healthy etcd || fail "etcd is not healthy here. Fix that first."
  require_spare_member
  etcd_disk_fits 1 || fail "the disk of /var/lib/etcd has no room for a second copy of the data. Free some space."
  hand_over_leadership
  etcdctl defrag --command-timeout 800s
  eventually 60 is_healthy etcd || fail "etcd is not healthy after its defragmentation. Look at its log with crictl."
}

require_our_host
case $action in
  defrag) defrag ;;
  disarm) etcdctl alarm disarm ;;
esac
status=$(etcdctl endpoint status -w json)
report "status=$status" "members=$(etcdctl member list -w json || true)"
