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
source "$scripts/lib/records.sh"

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

start_what_is_stopped() {
  systemctl daemon-reload
  label_for_selinux
  # No roll can know of a new password, which is in no record.
  if differs_only_in_its_login; then write_proxy_variables && start_containerd restart; fi
  # A config that was edited by hand until containerd would not start cannot wait for the roll, which needs images.
  systemctl start containerd || put_output /etc/containerd/config.toml 600 containerd_toml
  start_containerd start
  [[ -z $balancer_image ]] || systemctl start slipway-balancer slipway-balancer-sync.timer
  systemctl start kubelet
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
