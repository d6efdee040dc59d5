# shellcheck shell=bash disable=SC2154
# This library moves requests and etcd's leadership away from a control plane or a member that is about to be removed.
source "$scripts/lib/api.sh"
source "$scripts/lib/encryption.sh"
source "$scripts/lib/etcd.sh"

# A load balancer that knew only the control planes that leave could never learn of this one.
let_load_balancers_learn() {
  if ! systemctl is-active --quiet slipway-balancer; then return 0; fi
  local age=$(($(date +%s) - $(stat -c %Y "$state/member")))
  if ((age >= 0 && age <= 90)); then sleep $((90 - age)); fi
}

lease_key() { echo "$(etcd_prefix)/masterleases/$1"; }
lease_revision() { etcdctl get "$(lease_key "$1")" -w fields | grep ModRevision; }
has_new_lease() { [[ $(lease_revision "$1") != "$2" ]]; }

# drop_endpoint OBJECT LIST JSONPATH_OF_THE_IPS IP
drop_endpoint() {
  local ips index
  read -ra ips <<<"$(admin -n default get "$1" kubernetes -o "jsonpath=$3")"
  for index in "${!ips[@]}"; do
    if [[ ${ips[$index]} == "$4" ]]; then
      admin -n default patch "$1" kubernetes --type json -p "[{\"op\":\"remove\",\"path\":\"$2/$index\"}]"
    fi
  done
}

# leave_the_service IP is for an API server that the step `stop-api-server` has not reached. It hangs once its etcd
# member is gone, and pods would be sent to it until its lease in etcd has run out. It renews that lease every 10 s, and
# so puts itself back into the Service. Just after a renewal it can leave.
leave_the_service() {
  local seen
  seen=$(lease_revision "$1") || return 0
  eventually 12 has_new_lease "$1" "$seen" || return 0
  etcdctl del "$(lease_key "$1")"
  drop_endpoint endpoints /subsets/0/addresses '{.subsets[0].addresses[*].ip}' "$1"
  drop_endpoint endpointslice /endpoints '{.endpoints[*].addresses[0]}' "$1"
  # kube-proxy follows within a second or two.
  sleep 3
}

# healthy_voters prints their lines of $work/members.
healthy_voters() { grep ' false$' "$work/members" | grep -wFf "$work/healthy"; }

# find_leader sets $leader_id and $leader_ip.
find_leader() {
  local number
  number=$(etcdctl endpoint status -w fields | sed -n 's/^"Leader" : //p' | sed -n 1p) || return
  read -r leader_id _ leader_ip _ < <(grep "^$(printf %x "$number") " "$work/members")
}

# move_leader NAME...: makes another healthy voter the leader, and none of those named.
move_leader() {
  local id name
  while read -r id name _; do
    if [[ $id != "$leader_id" && " $* " != *" $name "* ]]; then
      etcd_url=$(client_urls "$leader_ip") etcdctl move-leader "$id"
      return
    fi
  done < <(healthy_voters)
  return 1
}

# move_leader_off ID NAME...: spares the others an election if that member leads. None of those named takes over.
move_leader_off() {
  if find_leader && [[ $leader_id == "$1" ]]; then move_leader "${@:2}"; fi
}

# The leader's heartbeats fill its connection to a member that has lost its power in some 20 s. It then waits out two
# timeouts of 5 s, and a removal in those seconds would hold up every request until they end. A new leader begins with
# an empty connection, so the removal is safe once the old one has had its 10 s.
outwait_the_dead_connection() {
  if find_leader && move_leader; then sleep 10; fi
}
