# shellcheck shell=bash
# This step replaces a kubelet's expired client certificate, as kubeadm's troubleshooting guide does. Only `await` needs
# the API, which an expired kubelet on a control plane keeps from starting. local/renew-kubelets.sh runs these actions:
#   check     on a node: reports when its certificate expires, and repairs its load balancer
#   sign      on the first control plane: reports a new key and certificate for $target
#   install   on that node: puts $pem to use
#   await     on the first control plane: reports those of $targets that do not become Ready
: "${scripts:?}" "${node:?}" "${action:?}" "${kubeadm_seconds:?}"
# Each of these is sent to one action only.
: "${target=}" "${pem=}" "${targets=}"
declare -a balance_to
source "$scripts/lib/step.sh"
source "$scripts/lib/files.sh"
source "$scripts/lib/nodes.sh"
source "$scripts/lib/kubelet-certificates.sh"
source "$scripts/lib/kubelet-client.sh"

run_check() {
  local expires
  expires=$(kubelet_expiry)
  # The load balancer learns of control planes from one that it knows. All of those may have been replaced.
  if ((${#balance_to[@]})) && [[ -z $(balanced_to "${balance_to[@]}") ]]; then
    bash "$scripts/balancer.sh" set "${balance_to[@]}"
    report rebalanced=true
  fi
  report "expires=$expires $(balanced_to "${balance_to[@]}")"
  if ((expires <= $(date +%s))); then report expired=true; fi
}

run_sign() {
  local kind
  printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: InitConfiguration' \
    "localAPIEndpoint: {advertiseAddress: \"$(value_in "$state/member" ip)\"}" --- \
    'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' \
    "kubernetesVersion: $(kubeadm version -o short)" >"$work/kubeadm.yaml"
  kubeadm kubeconfig user --config "$work/kubeadm.yaml" --org system:nodes --client-name "system:node:${target:?}" \
    >"$work/kubelet.conf"
  for kind in certificate key; do
    sed -n "s/^ *client-$kind-data: //p" "$work/kubelet.conf" | base64 -d
  done >"$work/kubelet.pem"
  report "pem=$(base64 -w 0 "$work/kubelet.pem")"
}

run_install() {
  lock
  say "renewing the kubelet's expired certificate"
  base64 -d <<<"${pem:?}" >"$work/kubelet.pem"
  # A kubelet that cannot log in exits and is started again, so a step that is killed after this has done its job.
  install_kubelet_certificate client <"$work/kubelet.pem"
  systemctl restart kubelet
  run_check
}

# all_are_back lists in $work/late those that are not Ready.
all_are_back() {
  local name
  list_nodes admin || return
  # Their serving certificates may have expired too. If this fails, the timer approves them.
  approve_requests || true
  for name in ${targets:?}; do
    if [[ $(line_of "$name") != "$name|True|"* ]]; then echo "$name"; fi
  done >"$work/late"
  [[ ! -s $work/late ]]
}

run_await() {
  echo "${targets:?}" >"$work/late"
  eventually "$kubeadm_seconds" all_are_back || report "late=$(tr '\n' ' ' <"$work/late")"
}

begin
if [[ ! -e $state/member ]]; then fail "it has not joined the cluster."; fi
"run_$action"
