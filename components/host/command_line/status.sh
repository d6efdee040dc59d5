# shellcheck shell=bash
# This step reports the facts that `slipway status` validates. It changes nothing, and writes no log.
# $subject is `node`, or `objects` for the cluster's objects as this control plane sees them.
: "${scripts:?}" "${subject:?}" "${node:?}"
# These depend on the subject and on the node's role.
: "${role=}" "${backup_folder=}" "${token_review=}"
declare -a services forwarding copy_programs groups
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/certificates.sh"
source "$scripts/lib/curl.sh"
source "$scripts/lib/kubelet-client.sh"
source "$scripts/lib/object-facts.sh"
source "$scripts/lib/capabilities.sh"

fact() { report "$1=$("${@:2}" | tr '\n' ' ' | sed 's/ $//' || true)"; }

# those_not TEST NAME...
those_not() {
  local name
  for name in "${@:2}"; do "$1" "$name" >/dev/null || echo "$name"; done
}

runs() { systemctl is-active "$1"; }
is_on() { [[ $(<"/proc/sys/${1//.//}") == 1 ]]; }
is_program() (
  cd / || exit
  bash -c 'type -- "$0"' "$1"
)
etcd_cluster() { etcdctl endpoint status -w fields | sed -n 's/^"ClusterID" : //p'; }
etcd_alarms() { etcdctl alarm list | sed -n 's/.*alarm://p' | sort -u; }

edited_files() {
  # A rolling update was cut off, so the checksums are behind what it wrote.
  if [[ -d $state/undo/update ]]; then return; fi
  sha256sum --check --quiet "$state/checksums" | sed 's/: FAILED.*//'
}

# etcd_space prints the size of etcd's file, and then its quota.
etcd_space() {
  local pki=/etc/kubernetes/pki/etcd url
  url=$(sed -nE 's/.*--listen-client-urls=([^,]+).*/\1/p' "$manifests/etcd.yaml")
  run_curl -gfsS --max-time 3 --cacert <(cat $pki/ca.crt) --cert <(cat $pki/healthcheck-client.crt) \
    --key <(cat $pki/healthcheck-client.key) "$url/metrics" |
    sed -nE 's/^etcd_(mvcc_db_total_size_in_bytes|server_quota_backend_bytes) //p'
}

key_names() { grep -oE 'name: [^,]+|identity' /etc/kubernetes/slipway/encryption.yaml | sed 's/name: //'; }

# newest FILE...: prints the time of the newest file.
newest() { stat -c %Y -- "$@" | sort -n | tail -n 1; }

backup_failure() { sed -n '/^== backup, /h; /^== failed: /h; $ { x; s/^== failed: //p }' "$logs/backup.log"; }

# Only this host's API server knows whether it reaches the issuer. It says so when it reviews a token of that issuer.
oidc_error() {
  if [[ -z $token_review ]]; then return; fi
  admin --server https://127.0.0.1:6443 --tls-server-name kubernetes --request-timeout 8s create --validate=false -f - \
    -o 'jsonpath={.status.error}' <<<"$token_review" 2>&1
}

# static_pod_facts [FURTHER_TIMER]...
static_pod_facts() {
  local pods=()
  if runs_etcd; then pods+=(etcd); fi
  if runs_api_server; then pods+=(kube-{apiserver,controller-manager,scheduler}); fi
  fact unhealthy those_not is_healthy "${pods[@]}"
  fact expires first_expiry certificates
  fact ca_expires first_expiry certificateAuthorities
  fact stopped_timers those_not runs slipway-certificates.timer "$@"
}

etcd_facts() {
  fact etcd_cluster etcd_cluster
  fact etcd_alarms etcd_alarms
  fact etcd_space etcd_space
}

control_plane_facts() {
  local line='node.{.metadata.name}={.status.conditions[?(@.type=="Ready")].status}'
  line+='|{.metadata.annotations.slipway/cordoned}|{.metadata.labels}|{.spec.taints}'
  : "${backup_folder:?}"
  static_pod_facts slipway-{backup,kubelets}.timer
  fact oidc_error oidc_error
  fact keys key_names
  fact last_backup newest "$backup_folder"/{scheduled,upgrade}-"$node"-????????T??????Z.tar.gz \
    "$logs/backup-fetched.log"
  fact last_scheduled_backup newest "$backup_folder/scheduled-$node-"????????T??????Z.tar.gz
  fact backups_since stat -c %Y "$config/upkeep.env"
  fact backup_result systemctl show --property Result --value slipway-backup.service
  fact backup_failure backup_failure
  fact missing_programs those_not is_program "${copy_programs[@]}"
  admin get nodes --request-timeout 8s -o "jsonpath={range .items[*]}$line{\"\\n\"}{end}" >&3 || true
}

node_facts() {
  : "${services:?}" "${role:?}"
  fact clock_at_start date +%s
  report "$(node_record | sed 's/^/member./')"
  fact kubelet kubelet_version
  fact kubelet_expires kubelet_expiry
  fact stopped those_not runs "${services[@]}"
  fact kernel those_not is_on "${forwarding[@]}"
  fact edited edited_files
  if runs_etcd; then etcd_facts; fi
  if runs_api_server; then control_plane_facts; elif runs_etcd; then static_pod_facts; fi
  fact clock_at_end date +%s
}

require_our_host
if [[ $subject == node ]]; then
  node_facts
else
  facts=$(object_facts)
  report "$facts"
  fact dead_webhook dead_webhook
fi
