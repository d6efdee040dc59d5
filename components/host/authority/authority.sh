# shellcheck shell=bash
# This step is one phase of a rotation of the CAs, on one host. $files is by path in the PKI.
#   trust   adds $files to the bundles
#   sign    makes $files the PKI, and issues every certificate again
#   drop    makes $files the bundles, which then lack the old authorities
# It needs no API until the files are in place, so it also repairs a node that the cluster no longer trusts.
: "${scripts:?}" "${node:?}" "${phase:?}" "${ca:?}" "${next_authority?}" "${authority:?}" "${trust_from:?}" "${generation:?}"
: "${kubelet_client?}" "${kubelet_server?}" "${api_probe?}" "${etcd_probe?}" "${needs_new_pods:?}" "${awaits_pods:?}"
: "${kubeadm_seconds:?}" "${ready_seconds:?}"
declare -a api_ips etcd_ips
declare -A files
source "$scripts/lib/step.sh"
source "$scripts/lib/bundles.sh"
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/kubelet-client.sh"
source "$scripts/lib/ready-pods.sh"
source "$scripts/lib/services.sh"
if runs_api_server || runs_etcd; then source "$scripts/lib/control-plane.sh"; fi

pki=/etc/kubernetes/pki wanted=$work/wanted staged_file=/etc/kubernetes/slipway/next-authority.json
again="Run pulumi up with no --target or --exclude."

wanted_file() {
  if [[ $phase != trust ]]; then
    printf '%s' "${files[$1]}"
    return
  fi
  printf '%s\n' "$(<"$pki/$1")"
  if [[ $(<"$pki/$1") != *"${files[$1]%$'\n'}"* ]]; then printf '%s' "${files[$1]}"; fi
}

has_work() {
  local path
  for path in "${!files[@]}"; do
    if ! is_same "$wanted/$path" "$pki/$path"; then return 0; fi
  done
  is_in_progress authority
}

# works_with URL BUNDLE PROBE: says whether that server takes a new client certificate, and the bundle takes its own.
works_with() {
  run_curl -gfsS --http1.1 --max-time 3 -o /dev/null --cacert <(cat "$wanted/$2") --cert <(printf '%s' "$3") \
    --key <(printf '%s' "$3") "$1/version"
}

# Pulumi's flags can skip a host, and a member that the others do not trust costs etcd its quorum.
require_the_others_ready() {
  local ip
  for ip in "${api_ips[@]}"; do
    eventually 30 works_with "https://$(bracketed "$ip"):6443" ca.crt "$api_probe" ||
      fail "the API server at $ip is down, or has missed a phase of the rotation. $again"
  done
  for ip in "${etcd_ips[@]}"; do
    eventually 30 works_with "https://$(bracketed "$ip"):2379" etcd/ca.crt "$etcd_probe" ||
      fail "etcd at $ip is down, or has missed a phase of the rotation. $again"
  done
}

pods_were_restarted() {
  [[ $(admin -n kube-system get configmap "slipway-authority-$trust_from" -o 'jsonpath={.data.restarted}') == true ]]
}

# The manifest is edited, and not made again: the stack file may hold other changes, which come later in the run.
name_the_signer() {
  local manifest=$manifests/kube-controller-manager.yaml edited
  keep_signer "$wanted/ca.crt"
  if [[ ! -e $signer_file ]] || grep -qF -e "$signer_flag" "$manifest"; then return 0; fi
  edited=$(changed_files)
  # The flag goes last, where the patch of keep_signer puts it. Of two such flags, the later wins.
  put_output "$manifest" 600 sed -E "0,/^    (env|image):/s##    - $signer_flag\n&#" "$manifest"
  if [[ $edited != *"$manifest"* ]]; then record_checksum_of "$manifest"; fi
}

write_pki() {
  local path
  if has_node_object; then remember_ca "$wanted/ca.crt"; fi
  if runs_api_server; then name_the_signer; fi
  for path in "${!files[@]}"; do
    if [[ $path == *.key ]]; then put "$pki/$path" 600 <"$wanted/$path"; else put "$pki/$path" <"$wanted/$path"; fi
  done
}

write_kubelets_files() {
  local conf=/etc/kubernetes/kubelet.conf
  put_output $conf 600 with_bundle $conf $pki/ca.crt
  if [[ $phase != sign ]]; then return 0; fi
  printf '%s' "$kubelet_client" | install_kubelet_certificate client
  # Otherwise the kubelet has signed its own.
  if [[ -e /var/lib/kubelet/pki/kubelet-server-current.pem ]]; then
    printf '%s' "$kubelet_server" | install_kubelet_certificate server
  fi
}

write_everything() {
  write_pki
  if [[ $phase == sign ]] && { runs_api_server || runs_etcd; }; then renew_all; else spread_bundle; fi
  if has_node_object; then write_kubelets_files; fi
}

# etcd and the controllers read their CAs once, and so does the API server its service-account keys.
restart_static_pods() {
  local name pods=()
  local -A old=()
  if runs_etcd; then pods+=(etcd); fi
  if runs_api_server; then pods+=(kube-{apiserver,controller-manager,scheduler}); fi
  for name in "${pods[@]}"; do old[$name]=$(container_of "$name" --all); done
  say "restarting ${pods[*]}"
  swap "${pods[*]}" write_everything
  for name in "${pods[@]}"; do
    await_static_pod "$name" "${old[$name]}" || fail "$name did not come back. Look at its log with crictl."
  done
  restart_kube_vip
}

change_the_host() {
  if ! is_in_progress authority; then
    require_the_others_ready
    if [[ $needs_new_pods == true ]] && ! eventually 30 pods_were_restarted; then
      fail "pods may still hold an old token or CA, so nothing was dropped. $again"
    fi
  fi
  if runs_etcd; then require_spare_member; fi
  if [[ $awaits_pods == true ]]; then note_ready_pods; fi
  begin_change authority
  if runs_api_server || runs_etcd; then
    restart_static_pods
  else
    write_everything
    say "restarting kubelet"
    restart_unit kubelet kubelet_is_healthy || fail "the kubelet did not come back. See journalctl -u kubelet."
  fi
  if has_node_object; then
    eventually "$kubeadm_seconds" as_kubelet get node "$node" || fail "its kubelet cannot log in to the API."
  fi
  end_change authority
}

begin
lock
if has_node_object; then require_ca "$ca"; fi
mkdir -p "$wanted/etcd"
for path in "${!files[@]}"; do wanted_file "$path" >"$wanted/$path"; done
if [[ $next_authority ]]; then printf %s "$next_authority" | put $staged_file 600; fi
if [[ $phase == trust ]] && ! runs_api_server && ! runs_etcd; then
  # A kubelet reads this file again by itself.
  write_pki
  exit
fi
if has_work; then change_the_host; fi
if [[ $awaits_pods == true ]] && is_in_progress pods; then await_ready_pods; fi
end_change pods
if [[ $phase == trust ]]; then exit; fi
printf '%s\n' "certificates.authority=$authority" "certificates.trustFrom=$trust_from" | put "$state/authority" 600
rm -f $staged_file
report "$(<"$state/authority")" "member=$generation"
