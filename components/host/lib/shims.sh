# shellcheck shell=bash
# This library finds containerd's shims. containerd at times forgets one whose containers have ended, and that process
# then runs until a reboot: https://github.com/containerd/containerd/issues/10421

shim_pids() { grep -ls ^containerd-shim /proc/[0-9]*/comm | cut -d / -f 3 || true; }

has_child() { grep -qsx "PPid:[[:space:]]*$1" /proc/[0-9]*/status; }

runs_containers() {
  local pid
  for pid in $(shim_pids); do
    if has_child "$pid"; then return 0; fi
  done
  return 1
}

# A shim's arguments name its containerd namespace: k8s.io for pods, and slipway for the load balancer.
end_forgotten_shims() {
  local pid
  for pid in $(shim_pids); do
    if grep -qszxF -e k8s.io -e slipway "/proc/$pid/cmdline" && ! has_child "$pid"; then
      kill -KILL "$pid" 2>/dev/null || true
    fi
  done
}
