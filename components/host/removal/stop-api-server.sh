# shellcheck shell=bash
# This step stops the API server of a control plane that is drained and about to be removed. The server then leaves the
# `kubernetes` Service and the load balancers, and finishes its requests. Without its etcd member it would let them hang.
: "${scripts:?}" "${node:?}" "${nonce:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"
source "$scripts/lib/static-pods.sh"

pause_seconds=120

# The kubelet would start the pods again. It is paused and not stopped, since one that starts registers its Node anew.
# The timer lets it go on, so a control plane whose removal fails comes back by itself.
pause_kubelet() {
  # The timer of an earlier attempt starts over, or it would cut this pause short.
  systemctl restart slipway-resume.timer 2>/dev/null ||
    systemd-run --quiet --collect --unit slipway-resume --on-active $pause_seconds --timer-property AccuracySec=1 \
      systemctl kill --signal CONT kubelet
  systemctl kill --signal STOP kubelet
}

if ! owns_host; then exit 0; fi
begin
lock
if ! eventually 10 admin get node "$node" --ignore-not-found -o 'jsonpath={.metadata.annotations.slipway/leaving}' ||
  [[ $(<"$work/try") != "$nonce" ]]; then
  say "its API server is left alone, as this run has not drained it"
  exit 0
fi
say "stopping the API server"
if systemctl is-active --quiet kubelet; then pause_kubelet; fi
# This only spares requests, so a pod that will not stop holds up no removal.
for name in kube-{vip,controller-manager,scheduler,apiserver}; do stop_static_pod "$name" || true; done
