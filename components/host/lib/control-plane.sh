# shellcheck shell=bash disable=SC2154
# This library is the part of a rolling update for a control plane or a member of etcd. $work/kubeadm.yaml has the
# wanted settings.
source "$scripts/lib/curl.sh"
source "$scripts/lib/certificates.sh"
source "$scripts/lib/etcd.sh"
source "$scripts/lib/encryption.sh"
source "$scripts/lib/kube-vip.sh"
source "$scripts/lib/raft-snapshot.sh"

# kubeadm reads the settings for an upgrade from the cluster. The version there stays until the upgrade has succeeded.
upload_settings() {
  local live
  live=$(admin -n kube-system get configmap kubeadm-config -o jsonpath='{.data.ClusterConfiguration}' |
    grep ^kubernetesVersion:) || return
  sed "s/^kubernetesVersion:.*/$live/" "$work/kubeadm.yaml" >"$work/upload.yaml" || return
  kubeadm init phase upload-config all --config "$work/upload.yaml"
}

# same_flags FILE FILE: the list of etcd's members only matters when it first starts.
same_flags() { [[ -e $2 && $(grep -v -e --initial-cluster "$1") == "$(grep -v -e --initial-cluster "$2")" ]]; }

# restart_together NAME...: gives those pods the manifests in $work/made.
restart_together() {
  local name
  replace_static_pods "$work/made" "$@"
  for name in "$@"; do
    eventually "$kubeadm_seconds" is_healthy "$name" || fail "$name is not healthy. Look at its log with crictl."
  done
}

# generate_etcd [upgrade]: only an upgrade changes etcd's image, and never to an older one than it has.
generate_etcd() {
  local image
  image=$(image_of etcd 2>/dev/null) || true
  if [[ ${1:-} ]]; then
    generate_etcd_manifest
    image=$(printf '%s\n' "$image" "$(manifests=$work/made image_of etcd)" | sort -V | tail -n 1)
  fi
  generate_etcd_manifest "$image"
  if same_flags "$work/made/etcd.yaml" "$manifests/etcd.yaml"; then
    cp "$manifests/etcd.yaml" "$work/made/"
  else
    require_spare_member
  fi
}

# protect_etcds_voters IS_UPGRADE: a member that is down is left alone, since the update may be its repair.
protect_etcds_voters() {
  if [[ ! -e $manifests/etcd.yaml ]]; then return 0; fi
  generate_etcd_manifest "$(image_of etcd)"
  if lowers_snapshot_count "$work/made/etcd.yaml" || { [[ $1 == true ]] && replays_a_log_of_3_5; }; then
    if is_healthy etcd; then save_raft_snapshot; fi
  fi
}

# converge_static_pods [upgrade]. The API server restarts whenever etcd does, and in an upgrade no controller may be
# newer than its API server. So then all restart at once.
converge_static_pods() {
  local name pods=()
  if runs_etcd; then
    generate_etcd "$@"
    pods+=(etcd)
  fi
  if runs_api_server; then
    generate control-plane all
    if etcd_is_separate; then require_voters; fi
    pods+=(kube-{apiserver,controller-manager,scheduler})
  fi
  if [[ ${1:-} ]] || { runs_etcd && ! is_same "$work/made/etcd.yaml" "$manifests/etcd.yaml"; }; then
    restart_together "${pods[@]}"
  else
    for name in "${pods[@]}"; do restart_together "$name"; done
  fi
  if runs_api_server; then place_kube_vip admin.conf; fi
}

# An API server learns of a member only once that votes.
require_voters() {
  local url known
  known=$(live_etcd_servers) || return 0
  for url in $(etcd_servers_in "$work/made/kube-apiserver.yaml" | tr , ' '); do
    if [[ ,$known, != *",$url,"* ]] && ! eventually 30 is_voter "$url"; then
      fail "etcd has no voting member at $url. Bring it back, or run pulumi up with no --target or --exclude."
    fi
  done
}

# The member stops first even if its manifest stays: a kubelet of a new minor would kill it at a moment of its own.
upgrade_etcd_member() {
  local old
  renew_all
  with_kubelet=install_kubelet converge_static_pods upgrade
  if ! are_active kubelet; then
    old=$(container_of etcd --all)
    without_pods etcd install_kubelet
    await_static_pod etcd "$old" || fail "etcd did not come back. Look at its log with crictl."
  fi
  end_change kubelet
}

# The steps `prepare` and `encryption-add` deliver these files.
require_api_files() {
  local file
  while read -r file; do
    [[ -e $file ]] || fail "the API server needs $file, which this host does not have." \
      "Run pulumi up with no --target or --exclude, or else increment reconcile."
  done < <(grep -oE '/etc/kubernetes/slipway/(encryption\.yaml|[-a-z]+-[0-9a-f]{16})' "$work/kubeadm.yaml")
}

refuse_to_lose_keys() {
  local count
  if has_keys && ! grep -qF "$keys_file" "$work/kubeadm.yaml"; then
    fail "its Secrets are encrypted, and the new settings lack their keys. Set security.encryptSecrets to true."
  fi
  if grep -qs -e --encryption-provider-config= "$manifests/kube-apiserver.yaml" &&
    ! grep -q 'encryption-provider-config"*$' "$work/kubeadm.yaml"; then
    count=$(count_in_etcd "$(etcd_prefix)/" '^k8s:enc:') ||
      fail "cannot read etcd, to see whether it still needs the keys of encryption-provider-config."
    [[ $count == 0 ]] || fail "etcd holds $count encrypted objects, and the new settings lack their keys." \
      "Put encryption-provider-config back. Make identity its first provider, and store those objects again."
  fi
}

serves_its_names() {
  local name
  for name in "${certificate_names[@]}"; do
    name=$(bracketed "$name")
    run_curl -gsS --max-time 3 -o /dev/null --cacert <(cat /etc/kubernetes/pki/ca.crt) --connect-to ::127.0.0.1:6443 \
      "https://${name/\*/any}:6443/livez" || return
  done
}

# The API server loads a new certificate without a restart.
converge_certificate() {
  local key=apiEndpoint.extraSans
  if grep -qxF -- "$key=$(recorded $key)" <<<"$applied" && ! is_in_progress certificate && serves_its_names; then
    return 0
  fi
  issue_api_certificate
}

issue_api_certificate() {
  say "issuing the API server's certificate again"
  mkdir "$work/pki"
  cp /etc/kubernetes/pki/ca.{crt,key} "$work/pki"
  kubeadm init phase certs apiserver --config "$work/no-pki.yaml"
  begin_change certificate
  put /etc/kubernetes/pki/apiserver.key 600 <"$work/pki/apiserver.key"
  put_output /etc/kubernetes/pki/apiserver.crt 644 with_chain "$work/pki/apiserver.crt"
  eventually 90 serves_its_names || fail "the API server does not serve its new certificate."
  end_change certificate
}
