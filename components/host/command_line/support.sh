# shellcheck shell=bash
# This step prints what `slipway support-bundle` keeps of a host. It changes nothing, and reads no key, no Secret, no
# kubeconfig and no workload's log.
: "${scripts:?}" "${separator:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/static-pods.sh"

# keep NAME COMMAND...
keep() {
  printf '\n%s%s\n' "$separator" "$1"
  { "${@:2}" 2>&1 || true; } | tail -c 1000000
}

versions() {
  local binary
  uname -a
  cat /etc/os-release
  for binary in kubelet containerd runc crictl; do "$binary" --version || true; done
}

resources() {
  uptime || true
  grep -E '^(Mem|Swap)' /proc/meminfo
  timeout 10 df -h / /opt /var/lib/{containerd,kubelet,etcd}
}

log_of() { crictl logs --tail 500 "$(container_of "$1" --all)"; }
ask() { admin --request-timeout 8s "$@"; }

require_our_host
{
  keep versions.txt versions
  keep resources.txt resources
  keep services.txt systemctl list-units --all --no-pager 'slipway*' {containerd,kubelet}.service 'var-lib-*.mount'
  keep addresses.txt ip address
  keep routes.txt ip route
  keep containers.txt crictl ps --all
  for unit in containerd kubelet slipway-balancer; do
    keep "journal/$unit.log" journalctl --unit $unit --lines 2000 --no-pager --output short-iso
  done
  for file in "$logs"/*.log; do
    # A hook may print anything.
    if [[ $file != */hook-* ]]; then keep "steps/${file##*/}" tail -n 500 "$file"; fi
  done
  for file in "$manifests"/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kube-vip}.yaml; do
    name=$(basename "$file" .yaml)
    if [[ -e $file ]]; then keep "pods/$name.log" log_of "$name"; fi
  done
  if [[ -e /etc/kubernetes/admin.conf ]]; then
    keep cluster/nodes.txt ask get nodes -o wide
    keep cluster/pods.txt ask get pods --all-namespaces -o wide
    keep cluster/warnings.txt ask get events --all-namespaces --field-selector type=Warning
  fi
} >&3
