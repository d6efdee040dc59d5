# shellcheck shell=bash
# This step gives a node Slipway's containerd, load balancer and kubelet. Its containers go on running.
: "${scripts:?}" "${role:?}" "${kubernetes_version:?}" "${containerd_config:?}" "${kubelet_flags?}" "${swap:?}"
: "${balancer_image?}" "${kubeadm_config:?}" "${ip:?}" "${kubelet_patch?}" "${own_kubelet_keys?}" "${endpoint:?}"
: "${local_port?}" "${kubeadm_seconds:?}" "${ready_seconds:?}" "${awaits_pods:?}"
declare -a downloads proxy upstream_dns cluster_dns certificate_names control_plane_ips
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/ready-pods.sh"
source "$scripts/lib/services.sh"
if runs_api_server; then source "$scripts/lib/control-plane.sh"; fi

gets_programs=true etcd_config=''
packaged_drop_in=$units/kubelet.service.d/10-kubeadm.conf

# An update of a package would restart its service.
hold_packages() {
  local name
  if ! has apt-mark; then return 0; fi
  for name in kubelet kubeadm kubectl containerd containerd.io runc; do
    if [[ $(dpkg-query --show --showformat '${db:Status-Status}' $name) == installed ]]; then apt-mark hold $name; fi
  done
}

# A rollback puts files back, and removes none. So a package's units are first copied to where Slipway's will be.
copy_packaged_units() {
  local name file
  for name in containerd kubelet; do
    file=$(systemctl show --property FragmentPath --value $name)
    if [[ ! -e $units/$name.service ]]; then put_copy "$file" "$units/$name.service"; fi
  done
  for file in $(systemctl show --property DropInPaths --value kubelet); do
    if [[ $file == */10-kubeadm.conf && ! -e $packaged_drop_in ]]; then put_copy "$file" "$packaged_drop_in"; fi
  done
}

# Containers inherit containerd's limits.
keep_limits() {
  local limits file=$units/containerd.service.d/slipway-kept-limits.conf
  if [[ -e $file ]] || ! limits=$(grep -E '^Limit(MEMLOCK|CORE)=' "$units/containerd.service"); then return 0; fi
  printf '%s\n' '[Service]' "$limits" | put "$file"
}

answers_at() { run_curl -gfsSk --max-time 3 "https://$1/readyz"; }

start_load_balancer() {
  put "$config/balancer/10-main.cfg" <"$scripts/units/haproxy.cfg"
  set_unit_variable BALANCER_IMAGE "$balancer_image"
  for file in "$scripts"/units/slipway-*; do put "$units/${file##*/}" <"$file"; done
  systemctl daemon-reload
  if [[ -z $balancer_image ]]; then return 0; fi
  bash "$scripts/balancer.sh" set "${control_plane_ips[@]}"
  systemctl enable --quiet --now slipway-balancer slipway-balancer-sync.timer
}

kubelet_works() { kubelet_is_healthy && as_kubelet get node "$node"; }

adopt_kubelet() {
  local file server=$endpoint conf=/etc/kubernetes/kubelet.conf
  if unit_is_current kubelet && ! is_in_progress kubelet; then return 0; fi
  if [[ ! -e $kubelet_flags_file ]]; then put "$kubelet_flags_file" 600 </dev/null; fi
  begin_change kubelet /var/lib/kubelet/{config.yaml,kubeadm-flags.env} "$units/kubelet.service" $conf \
    "$kubelet_flags_file" "$packaged_drop_in"
  # An empty file of that name hides the package's, also after an update of the package.
  if [[ -e $packaged_drop_in ]]; then put "$packaged_drop_in" </dev/null; fi
  for file in $(existing "$work"/made/{kubeadm-flags.env,instance-config.yaml}); do
    put "/var/lib/kubelet/${file##*/}" 600 <"$file"
  done
  if runs_api_server; then server=$(bracketed "$ip"):6443; fi
  set_server $conf "$server"
  install_kubelet
  restart_or_roll_back kubelet restart_unit kubelet kubelet_works
}

port_is_free() { ! (: <"/dev/tcp/127.0.0.1/$local_port"); }

# A reload that cannot bind the port still succeeds, so the port itself is asked.
listen_on_local_port() {
  eventually 60 port_is_free || return
  write_local_port
  systemctl reload slipway-balancer || return
  eventually 20 answers_at "127.0.0.1:$local_port"
}

replace_old_proxy() {
  local old
  mapfile -t old < <(old_proxy_manifests)
  if ((${#old[@]} > 0)); then
    begin_change local-port "${old[@]}"
    rm "${old[@]}"
  elif [[ -e $config/balancer/15-local-port.cfg ]] && answers_at "127.0.0.1:$local_port"; then
    end_change local-port
    return 0
  fi
  say "moving port $local_port to the load balancer"
  if ! listen_on_local_port; then
    rm -f "$config/balancer/15-local-port.cfg"
    systemctl reload slipway-balancer
    if is_in_progress local-port; then roll_back local-port; fi
    end_change local-port
    fail "the load balancer could not take port $local_port. What had that port is back."
  fi
  end_change local-port
}

workload_containers() {
  crictl ps --quiet | grep -vxFf <(crictl ps --quiet --name '^(nginx-proxy|haproxy)$' && echo none) || true
}

# Single containers end by themselves. If all have, the same would happen on every other node.
require_the_same_containers() {
  if (($(wc -l <"$work/containers") > 1)) && ! workload_containers | grep -xFf "$work/containers" >/dev/null; then
    fail "all of its containers have restarted, so no other node is changed. Look at journalctl -u kubelet."
  fi
}

begin_step
if [[ -e $takeover/done-node ]]; then exit 0; fi
write_configs
if [[ $awaits_pods == true ]]; then note_ready_pods; fi
workload_containers >"$work/containers" || true
mark_as_begun
retire_unit k8s-certs-renew.timer
hold_packages
copy_packaged_units
keep_limits
ln -sfn "$scripts" "$home/current"
set_unit_variable SWAP "$swap"
# The nodes will call this API server as 127.0.0.1.
if runs_api_server && { is_in_progress certificate || ! serves_its_names; }; then issue_api_certificate; fi
converge_containerd
start_load_balancer
eventually "$kubeadm_seconds" answers_at "$endpoint" || fail "no API server answers through $endpoint."
adopt_kubelet
if [[ $local_port ]]; then replace_old_proxy; fi
require_the_same_containers
if [[ $awaits_pods == true ]]; then await_ready_pods; fi
end_change pods
end_step node
say "its containers run under Slipway's containerd and kubelet"
