# shellcheck shell=bash
# This step makes a host ready for kubeadm. On a joined node it only stages: nothing that runs is replaced or restarted.
: "${scripts:?}" "${scripts_id:?}" "${role:?}" "${kubernetes_version:?}" "${download_seconds:?}"
: "${containerd_config:?}" "${balancer_image?}" "${swap:?}" "${teardown_id:?}" "${instance_id?}" "${nonce?}"
: "${found_owner?}" "${protection?}" "${ip:?}" "${needs_cgroup_v2:?}" "${mirror_ca?}" "${kubelet_flags?}"
: "${local_port=}"
declare -a downloads more_images network_images modules sysctls proxy
declare -A api_files registry_mirrors firewalld_files
source "$scripts/lib/step.sh"
source "$scripts/lib/claim.sh"
source "$scripts/lib/artifacts.sh"
source "$scripts/lib/kernel.sh"
source "$scripts/lib/system.sh"
source "$scripts/lib/runtime.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/capabilities.sh"
source "$scripts/lib/etcd-client.sh"

install_units() {
  local unit
  ln -sfn "$home/scripts/$scripts_id" "$home/current"
  printf 'BALANCER_IMAGE=%s\nSWAP=%s\n' "$balancer_image" "$swap" | put "$config/units.env"
  put "$config/balancer/10-main.cfg" <"$scripts/units/haproxy.cfg"
  write_local_port
  for unit in "$scripts"/units/*.{service,timer}; do
    put "/etc/systemd/system/${unit##*/}" <"$unit"
  done
  write_kubelet_flags
  systemctl enable --quiet --no-reload containerd kubelet
  systemctl daemon-reload
}

# Each file is named by its content, so that an API server that is rolled back still finds its old ones.
stage_api_files() {
  local name
  if ! runs_api_server; then return 0; fi
  mkdir -p /etc/kubernetes
  install -d -m 700 /etc/kubernetes/slipway
  for name in "${!api_files[@]}"; do printf '%s' "${api_files[$name]}" | put "/etc/kubernetes/slipway/$name" 600; done
  if [[ ${!api_files[*]} == *audit* ]]; then install -d -m 700 /var/log/kubernetes/audit; fi
}

link_tools_for_people() {
  local tool
  for tool in kubeadm kubectl crictl ctr; do
    if [[ -w /usr/local/bin && -z $(existing "/usr/local/bin/$tool") ]]; then
      ln -s "$home/bin/$tool" /usr/local/bin/
    fi
  done
}

# The client is copied out of etcd's image, since the kubelet may delete an image that no container on its host uses.
install_etcd_client() (
  image=$(kubeadm_images | grep /etcd:) view=$work/etcd-image
  if [[ -e $etcd_client && $(value_in "$home/etcd/origin" image) == "$image" ]]; then exit 0; fi
  mkdir "$view"
  ctr --namespace k8s.io images mount "$image" "$view"
  trap 'ctr --namespace k8s.io images unmount --rm "$view"' EXIT
  put "$etcd_client" 755 <"$view/usr/local/bin/etcdctl"
  echo "image=$image" | put "$home/etcd/origin"
  label_for_selinux
)

activate_everything() {
  for_each_download activate
  link_tools_for_people
  # The kubelet logs errors without end if this directory is missing.
  mkdir -p /etc/kubernetes/manifests
  put_output /etc/containerd/config.toml 600 containerd_toml
  write_proxy_variables
  install_units
  label_for_selinux
  # The restart is unconditional, since a killed run may have changed a file and not got this far. Containers outlive
  # it.
  start_containerd restart
}

# A config that was edited by hand until containerd would not start cannot wait for the update, which needs images.
repair_containerd_config() {
  local file=/etc/containerd/config.toml
  containerd_toml >"$work/containerd.toml"
  if is_same "$work/containerd.toml" $file; then return 0; fi
  if [[ -e $file ]]; then keep_edit $file; fi
  put $file 600 <"$work/containerd.toml"
  record_checksum_of $file
}

start_what_is_stopped() {
  local services=(containerd kubelet)
  if [[ $balancer_image ]]; then services+=(slipway-balancer slipway-balancer-sync.timer); fi
  # A teardown that was stopped has disabled them, and removed the file that tells the next one to stop the pods.
  systemctl enable --quiet --no-reload "${services[@]}"
  if [[ ! -e $state/attempt ]]; then put "$state/attempt" 600 <"$state/member"; fi
  systemctl daemon-reload
  label_for_selinux
  if ! systemctl start containerd; then repair_containerd_config; fi
  start_containerd start
  systemctl start "${services[@]:1}"
}

# These pulls go on in the background, while the node waits for its turn to join. The kubelet pulls what they do not get.
pull_ahead() {
  local image
  for image in "${network_images[@]}"; do
    systemd-run --quiet --collect --no-block -p RuntimeMaxSec=900 "$home/bin/crictl" pull -- "$image" || true
  done
}

# Preflight has not looked at a node since it joined, and a new version may ask more of it.
check_the_host_fits() {
  local binary
  if [[ $needs_cgroup_v2 == true && ! -e /sys/fs/cgroup/cgroup.controllers ]]; then
    fail "it uses cgroup v1, which Kubernetes refuses from 1.35." \
      "Boot it with cgroup v2, or set kubelet.config.failCgroupV1 to false and skip SystemVerification."
  fi
  for binary in kube{adm,let,ctl} containerd runc cni-plugins crictl; do
    [[ $(staged "$binary") ]] || fail "$binary has no checksum for $(architecture). Add one under slipway:artifacts."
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
configure_fapolicyd
configure_network_manager
configure_networkd
stage_api_files
configure_mirrors
write_containerd_drop_in
check_containerd_config
# By default crictl gives containerd 2 s for each request, which is too short on a busy node.
printf '%s\n' 'runtime-endpoint: unix:///run/containerd/containerd.sock' 'timeout: 30' | put /etc/crictl.yaml
if [[ -e $state/member ]]; then
  start_what_is_stopped
elif has_foreign_kubelet; then
  activate_only kubeadm kubectl crictl
  label_for_selinux
else
  activate_everything
fi
say "pulling images"
pull_images
if etcd_is_separate || { is_being_taken_over && runs_etcd; }; then install_etcd_client; fi
if [[ ! -e $state/member ]] && ! has_foreign_kubelet; then pull_ahead; fi
say "prepared"
report "machine=$(cat /etc/machine-id)" "instanceId=$instance_id" "teardown=$teardown_id" "nonce=$nonce" "ip=$ip"
# A state that adopts a host cannot know which password its containerd has.
if ! proxy_is_current && ! is_being_taken_over; then report "proxy=pending"; fi
