# shellcheck shell=bash disable=SC2154
# etcd's members and its quorum, as the member on this host sees them.
source "$scripts/lib/static-pods.sh"

# Lists "ID NAME IP IS_LEARNER" in $work/members, and the IPs of the healthy voters in $work/healthy.
# A member that never started has - for a name.
read_etcd() {
  etcdctl member list | tr -d '[]' | sed -E 's/^([^,]+), [^,]*, ([^,]*), https:..([^,]+):2380, [^,]*, /\1 -\2 \3 /; s/ -([^ ])/ \1/' >"$work/members" || return
  # etcdctl calls every member unhealthy while etcd is at its quota. Such a member still votes.
  etcdctl endpoint health --cluster --command-timeout 3s 2>&1 | tr -d '[]' |
    sed -nE 's,^https://(.+):2379 is (healthy.*|unhealthy.*Active Alarm\(s\): (NOSPACE ?)+)$,\1,p' \
      >"$work/healthy" || true
}

count_voters() { grep -c ' false$' "$work/members" || true; }
count_healthy_but() { grep -cvxF -- "$1" "$work/healthy" || true; }
unhealthy_members() { grep -vwFf <(cat "$work/healthy" && echo none) "$work/members" | cut -d ' ' -f 2 | tr '\n' ' '; }

# Whether the member at that IP can be away for a moment. One or two members never have a majority to spare; all
# that can be asked of them is that the rest are healthy.
can_restart() {
  local voters others
  read_etcd || return
  voters=$(count_voters) others=$(count_healthy_but "$1")
  ((others > voters / 2 || others == voters - 1))
}

# Whether the voters that stay have a majority without the one at that IP.
can_remove() { read_etcd && (($(count_healthy_but "$1") > ($(count_voters) - 1) / 2)); }

# A member that is down already has nothing to lose.
require_spare_member() {
  ! is_healthy etcd || eventually 60 can_restart "$(value_in "$state/member" ip)" ||
    fail "etcd would lose its quorum without this member, as these are unhealthy: $(unhealthy_members). Fix them first."
}
