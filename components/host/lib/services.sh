# shellcheck shell=bash disable=SC2154
# This library brings the services of a joined node to the wanted binaries and settings.
source "$scripts/lib/curl.sh"
source "$scripts/lib/runtime.sh"
source "$scripts/lib/undo.sh"

units=/etc/systemd/system

unit_is_current() { is_same "$scripts/units/$1.service" "$units/$1.service"; }
install_unit() { put "$units/$1.service" <"$scripts/units/$1.service"; }

set_unit_variable() {
  local others
  others=$(grep -v "^$1=" "$config/units.env") || true
  printf '%s\n' "$others" "$1=$2" | sort | grep . | put "$config/units.env"
}

# restart_unit NAME CHECK...
restart_unit() {
  local pid
  systemctl daemon-reload || return
  systemctl restart "$1" || return
  eventually 45 "${@:2}" || return
  pid=$(systemctl show -p MainPID "$1")
  sleep 2
  if [[ $(systemctl show -p MainPID "$1") != "$pid" ]]; then return 1; fi
  eventually 10 "${@:2}"
}

# A pod calls its runtime for as long as it lives, so a binary that is in use changes only on a drained node.
activate_runtime_classes() {
  local binary
  for binary in crun runsc containerd-shim-runsc-v1; do
    if [[ $(staged $binary) ]] && [[ $gets_programs == true || ! -e $home/bin/$binary ]]; then activate_only $binary; fi
  done
}

# Containers outlive a restart of containerd.
converge_containerd() {
  local binaries=()
  containerd_toml >"$work/containerd.toml"
  activate_runtime_classes
  if [[ $gets_programs == true ]]; then binaries=(containerd runc crictl cni-plugins); fi
  if ! is_same "$work/containerd.toml" /etc/containerd/config.toml || ! unit_is_current containerd ||
    ! are_active "${binaries[@]:0:2}" || ! proxy_is_current || is_in_progress containerd; then
    if [[ ! -e $config/proxy.env ]]; then put "$config/proxy.env" 600 </dev/null; fi
    begin_change containerd /etc/containerd/config.toml "$units/containerd.service" "$config/proxy.env" \
      "$home"/bin/{containerd*,ctr,runc}
    activate_only "${binaries[@]:0:2}"
    put /etc/containerd/config.toml 600 <"$work/containerd.toml"
    write_proxy_variables
    install_unit containerd
    restart_or_roll_back containerd restart_unit containerd crictl info
  fi
  activate_only "${binaries[@]:2}"
}

kubelet_is_healthy() {
  local port
  port=$(sed -n 's/^healthzPort: //p' /var/lib/kubelet/config.yaml)
  run_curl -fsS --max-time 2 "http://127.0.0.1:${port:-10248}/healthz"
}

begin_kubelet_change() {
  # Only a file that exists can be put back.
  if [[ $kubelet_flags && ! -e $kubelet_flags_file ]]; then put "$kubelet_flags_file" 600 </dev/null; fi
  begin_change kubelet /var/lib/kubelet/config.yaml "$units/kubelet.service" "$config/units.env" "$home/bin/kubelet" \
    "$kubelet_flags_file"
}

# install_kubelet puts the wanted binary and files in place. kubeadm has made its config in $work/made.
install_kubelet() {
  put /var/lib/kubelet/config.yaml 600 <"$work/made/config.yaml"
  set_unit_variable SWAP "$swap"
  install_unit kubelet
  write_kubelet_flags
  activate_only kubelet
  systemctl daemon-reload
}

converge_kubelet() {
  if ! is_same "$work/made/config.yaml" /var/lib/kubelet/config.yaml || ! unit_is_current kubelet ||
    ! are_active kubelet || [[ $(value_in "$config/units.env" SWAP) != "$swap" ]] || is_in_progress kubelet ||
    [[ $(cat "$kubelet_flags_file" 2>/dev/null) != "$kubelet_flags" ]]; then
    begin_kubelet_change
    install_kubelet
    restart_or_roll_back kubelet restart_unit kubelet kubelet_is_healthy
  fi
}

# A restart would refuse the node's requests for a moment. So a new unit alone waits for the next one.
install_load_balancer_unit() {
  if unit_is_current slipway-balancer; then return 0; fi
  install_unit slipway-balancer
  systemctl daemon-reload
}

load_balancer_answers() { run_curl -fsSk --max-time 3 https://127.0.0.1:7443/readyz; }

# A reload refuses no request. It would only log a file that HAProxy cannot start with, so the files are checked first.
reload_load_balancer() {
  ctr --namespace slipway tasks exec --exec-id "check-$$" balancer haproxy -c -f "$config/balancer" || return
  systemctl reload slipway-balancer || return
  eventually 10 load_balancer_answers
}

converge_load_balancer() {
  local main=$config/balancer/10-main.cfg needs_restart=false
  if is_in_progress slipway-balancer || [[ $(value_in "$config/units.env" BALANCER_IMAGE) != "$balancer_image" ]]; then
    needs_restart=true
  elif is_same "$scripts/units/haproxy.cfg" "$main"; then
    return 0
  fi
  begin_change slipway-balancer "$main" "$config/units.env"
  put "$main" <"$scripts/units/haproxy.cfg"
  set_unit_variable BALANCER_IMAGE "$balancer_image"
  if [[ $needs_restart == false ]] && reload_load_balancer; then
    end_change slipway-balancer
  else
    restart_or_roll_back slipway-balancer restart_unit slipway-balancer load_balancer_answers
  fi
}
