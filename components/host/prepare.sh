# shellcheck shell=bash
# Makes a host ready for kubeadm. On a member it only stages: nothing that runs is replaced or restarted.
: "${scripts:?}" "${scripts_id:?}" "${role:?}" "${kubernetes_version:?}" "${download_seconds:?}"
: "${containerd_config:?}" "${balancer_image?}" "${swap:?}" "${teardown_id:?}" "${instance_id?}" "${nonce?}"
: "${found_owner?}" "${ip:?}" "${needs_cgroup_v2:?}"
declare -a downloads
declare -A api_files
source "$scripts/lib/step.sh"
source "$scripts/lib/claim.sh"
source "$scripts/lib/artifacts.sh"
source "$scripts/lib/kernel.sh"
source "$scripts/lib/system.sh"
source "$scripts/lib/runtime.sh"
source "$scripts/lib/edits.sh"

install_units() {
  local unit
  ln -sfn "$home/scripts/$scripts_id" "$home/current"
  printf 'BALANCER_IMAGE=%s\nSWAP=%s\n' "$balancer_image" "$swap" | put "$config/units.env"
  put "$config/balancer/10-main.cfg" <"$scripts/units/haproxy.cfg"
  for unit in "$scripts"/units/*.{service,timer}; do
    put "/etc/systemd/system/${unit##*/}" <"$unit"
  done
  systemctl enable --quiet --no-reload containerd kubelet
  systemctl daemon-reload
}

# Each is named by its content, so that an API server that is put back still finds its old ones.
stage_api_files() {
  local name
  [[ $role == control-plane ]] || return 0
  mkdir -p /etc/kubernetes
  install -d -m 700 /etc/kubernetes/slipway
  for name in "${!api_files[@]}"; do printf '%s' "${api_files[$name]}" | put "/etc/kubernetes/slipway/$name" 600; done
  [[ ${!api_files[*]} != *audit* ]] || install -d -m 700 /var/log/kubernetes/audit
}

link_tools_for_people() {
  local tool
  for tool in kubeadm kubectl crictl ctr; do
    [[ ! -w /usr/local/bin || $(existing "/usr/local/bin/$tool") ]] || ln -s "$home/bin/$tool" /usr/local/bin/
  done
}

activate_everything() {
  for_each_download activate
  link_tools_for_people
  # The kubelet complains without end if it is missing.
  mkdir -p /etc/kubernetes/manifests
  put_output /etc/containerd/config.toml 600 containerd_toml
  write_proxy_variables
  install_units
  label_for_selinux
  # Unconditional: a killed run may have changed a file and not got this far. Containers outlive a restart.
  start_containerd restart
}

# A config that was edited by hand until containerd would not start cannot wait for the update, which needs images.
repair_containerd_config() {
  local file=/etc/containerd/config.toml
  containerd_toml >"$work/containerd.toml"
  if is_same "$work/containerd.toml" $file; then return 0; fi
  if [[ -e $file ]]; then keep_edit $file; fi
  put $file 600 <"$work/containerd.toml"
  if [[ -e $state/checksums ]]; then
    { grep -vF "  $file" "$state/checksums" && sha256sum $file; } >"$work/checksums"
    put "$state/checksums" 600 <"$work/checksums"
  fi
}

start_what_is_stopped() {
  local services=(containerd kubelet)
  if [[ $balancer_image ]]; then services+=(slipway-balancer slipway-balancer-sync.timer); fi
  # A teardown that was stopped has disabled them, and removed the file that tells the next one to stop the pods.
  systemctl enable --quiet --no-reload "${services[@]}"
  if [[ ! -e $state/attempt ]]; then put "$state/attempt" 600 <"$state/member"; fi
  systemctl daemon-reload
  label_for_selinux
  systemctl start containerd || repair_containerd_config
  start_containerd start
  systemctl start "${services[@]:1}"
  [[ -e $state/checksums ]] || note_files
}

# Preflight has not looked at a member since it joined, and a new version may ask more of it.
check_the_host_fits() {
  local program
  [[ $needs_cgroup_v2 == false || -e /sys/fs/cgroup/cgroup.controllers ]] || fail "it uses cgroup v1, which Kubernetes" \
    "refuses from 1.35. Boot it with cgroup v2, or set kubelet.config.failCgroupV1 to false and skip SystemVerification."
  for program in kube{adm,let,ctl} containerd runc cni-plugins crictl; do
    [[ $(staged "$program") ]] || fail "$program has no checksum for $(architecture). Add one under slipway:artifacts."
  done
}

lock
claim_host
begin
check_the_host_fits
install_scripts
say "downloading Kubernetes $kubernetes_version and containerd"
trust_the_mirror
for_each_download stage
say "configuring the kernel and containerd"
configure_kernel
configure_firewalld
configure_network_manager
stage_api_files
configure_mirrors
write_containerd_drop_in
check_containerd_config
echo 'runtime-endpoint: unix:///run/containerd/containerd.sock' | put /etc/crictl.yaml
if [[ -e $state/member ]]; then start_what_is_stopped; else activate_everything; fi
say "pulling images"
pull_images
say "prepared"
report "machine=$(cat /etc/machine-id)" "instanceId=$instance_id" "teardown=$teardown_id" "nonce=$nonce" "ip=$ip"
# A state that adopts a host cannot know which password its containerd has.
if ! proxy_is_current; then report "proxy=pending"; fi
