# shellcheck shell=bash
# Reports facts about a member for `slipway status`, which judges them. It changes nothing, and writes no log.
: "${scripts:?}" "${services:?}" "${forwarding:?}" "${role:?}" "${backup_folder:?}" "${node:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/certificates.sh"
exec 2>/dev/null

fact() { report "$1=$("${@:2}" | tr '\n' ' ' | sed 's/ $//' || true)"; }

# those_not TEST NAME...
those_not() {
  local name
  for name in "${@:2}"; do "$1" "$name" >/dev/null || echo "$name"; done
}

runs() { systemctl is-active "$1"; }
is_on() { [[ $(<"/proc/sys/${1//.//}") == 1 ]]; }
edited_files() { sha256sum --check --quiet "$state/checksums" | sed 's/: FAILED.*//'; }
etcd_cluster() { etcdctl endpoint status -w fields | sed -n 's/^"ClusterID" : //p'; }

key_names() { grep -oE 'name: [^,]+|identity' /etc/kubernetes/slipway/encryption.yaml | sed 's/name: //'; }

last_backup() {
  local all=("$backup_folder/scheduled-$node-"*.tar.gz)
  ((${#all[@]} == 0)) || stat -c %Y "${all[-1]}"
}

require_our_host
report "$(member_record | sed 's/^/member./')"
fact kubelet kubelet_version
fact stopped those_not runs "${services[@]}"
fact kernel those_not is_on "${forwarding[@]}"
fact edited edited_files
[[ $role == control-plane ]] || exit 0
fact unhealthy those_not is_healthy etcd kube-{apiserver,controller-manager,scheduler}
fact etcd_cluster etcd_cluster
fact keys key_names
fact expires first_expiry certificates
fact ca_expires first_expiry certificateAuthorities
fact stopped_timers those_not runs slipway-{backup,certificates,kubelets}.timer
fact last_backup last_backup
fact backups_since stat -c %Y "$config/upkeep.env"
fact backup_result systemctl show --property Result --value slipway-backup.service
# shellcheck disable=SC2016
admin get nodes --request-timeout 8s -o jsonpath='{range .items[*]}node.{.metadata.name}={.status.conditions[?(@.type=="Ready")].status}|{.metadata.annotations.slipway/cordoned}|{.metadata.labels}|{.spec.taints}{"\n"}{end}' >&3 || true
