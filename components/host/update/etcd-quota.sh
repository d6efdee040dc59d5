# shellcheck shell=bash
# While etcd is at its quota, nothing can be written, and an API server may not start. So each member first gets its
# new settings here, with no wait for the API, and the last one disarms the alarm. Otherwise this step does nothing.
: "${scripts:?}" "${kubeadm_config:?}" "${kubeadm_seconds:?}" "${overwrites:?}" "${is_last:?}" "${etcd_config=}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/control-plane.sh"

# A member that does not answer has no alarm to clear. Its new settings come in the rolling update.
has_alarm() { [[ $(etcdctl alarm list) == *"alarm:$1"* ]]; }

lacks_alarm() {
  local alarms
  alarms=$(etcdctl alarm list) || return
  [[ $alarms != *"alarm:$1"* ]]
}

# Each member checks a new lease against its own quota, and raises the alarm again if it is still full.
takes_writes() {
  etcdctl lease grant 5 || return
  sleep 1
  lacks_alarm NOSPACE
}

disarm() {
  # etcdctl can only disarm all alarms at once.
  if ! eventually 30 lacks_alarm CORRUPT; then
    if has_alarm CORRUPT; then fail "etcd reports corrupt data, so its alarms stay. Replace that member first."; fi
    fail "etcd does not list its alarms, so they stay. Run again when its members answer."
  fi
  say "disarming etcd's NOSPACE alarm"
  eventually 30 etcdctl alarm disarm
  eventually 5 takes_writes || fail "etcd is still at its quota, and refuses writes." \
    "Set etcd.extraArgs.quota-backend-bytes well above the size of its data, $(stat -c %s "$database") bytes."
}

database=/var/lib/etcd/member/snap/db
begin
lock
if has_alarm NOSPACE; then
  begin_update
  # The same run may be an upgrade, whose kubeadm is not in use yet.
  version=$(kubeadm version -o short)
  printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
  if [[ $etcd_config ]]; then write_etcd_config; fi
  sed -i "s/^kubernetesVersion:.*/kubernetesVersion: $version/" "$work"/*.yaml
  generate_etcd
  restart_together etcd
  if [[ $is_last == true ]]; then disarm; fi
fi
