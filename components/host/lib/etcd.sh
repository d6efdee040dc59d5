# shellcheck shell=bash disable=SC2154
# This library reads etcd's members and its quorum, as the member on this host sees them.
source "$scripts/lib/static-pods.sh"

# read_etcd lists "ID NAME IP IS_LEARNER" in $work/members, and the IPs of the healthy voters in $work/healthy.
# A member that never started has - for a name.
read_etcd() {
  etcdctl member list | tr -d '[]' |
    sed -E 's/^([^,]+), [^,]*, ([^,]*), https:..([^,]+):2380, [^,]*, /\1 -\2 \3 /; s/ -([^ ])/ \1/' \
      >"$work/members" || return
  # etcdctl calls every member unhealthy while etcd is at its quota. Such a member still votes.
  etcdctl endpoint health --cluster --command-timeout 3s 2>&1 | tr -d '[]' |
    sed -nE 's,^https://(.+):2379 is (healthy.*|unhealthy.*Active Alarm\(s\): (NOSPACE ?)+)$,\1,p' \
      >"$work/healthy" || true
}

count_voters() { grep -c ' false$' "$work/members" || true; }
count_healthy_but() { grep -cvxF -- "$1" "$work/healthy" || true; }
unhealthy_members() { grep -vwFf <(cat "$work/healthy" - <<<none) "$work/members" | cut -d ' ' -f 2 | tr '\n' ' '; }

# can_restart IP: says whether that member can be away for a moment. One or two members never have a majority to spare,
# so they only need the rest to be healthy.
can_restart() {
  local voters others
  read_etcd || return
  voters=$(count_voters) others=$(count_healthy_but "$1")
  ((others > voters / 2 || others == voters - 1))
}

# can_remove IP: says whether the voters that stay have a majority without that one.
can_remove() {
  read_etcd || return
  (($(count_healthy_but "$1") > ($(count_voters) - 1) / 2))
}

# A member that is down already has nothing to lose.
require_spare_member() {
  if is_healthy etcd && ! eventually 60 can_restart "${ip:-$(value_in "$state/member" ip)}"; then
    fail "etcd would lose its quorum without this member, as these are unhealthy: $(unhealthy_members). Fix them first."
  fi
}
