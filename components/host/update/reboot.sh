# shellcheck shell=bash
# This step has the host reboot just after the step ends. It does so once for each $count, however often it is run.
: "${scripts:?}" "${count:?}" "${mark:?}" "${role:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/files.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/capabilities.sh"
if runs_etcd || runs_api_server; then source "$scripts/lib/etcd.sh"; fi

# A shutdown would kill these pods. Stopped first, an API server ends its requests and etcd's leader hands over.
stop_commands() {
  local id
  if ! runs_etcd && ! runs_api_server; then return 0; fi
  echo "systemctl stop kubelet"
  for id in $(container_of kube-apiserver) $(container_of etcd); do
    echo "$home/bin/crictl --timeout 40s stop --timeout 20 $id"
  done
}

begin
lock
boot=$(</proc/sys/kernel/random/boot_id)
if [[ $(value_in "$state/reboot" count) != "$count" ]]; then
  printf '%s\n' "count=$count" "boot=$boot" | put "$state/reboot"
fi
old_boot=$(value_in "$state/reboot" boot) goes_down=false
if [[ $boot == "$old_boot" ]]; then
  if has_node_object; then require_drained "$mark"; fi
  if runs_etcd; then require_spare_member; fi
  say "rebooting"
  systemd-run --quiet --on-active 4 --timer-property AccuracySec=100ms \
    sh -c "$(stop_commands)"$'\n''systemctl reboot'
  goes_down=true
fi
report "old_boot=$old_boot" "goes_down=$goes_down"
