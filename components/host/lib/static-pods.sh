# shellcheck shell=bash disable=SC2154
# This library handles a control plane's static pods: etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
source "$scripts/lib/curl.sh"
source "$scripts/lib/undo.sh"

manifests=/etc/kubernetes/manifests

# container_of NAME [--all]: prints the id of the newest container that runs, or of the newest of all.
container_of() {
  local ids
  ids=$(crictl ps --quiet "${@:2}" --label io.kubernetes.pod.namespace=kube-system \
    --label "io.kubernetes.pod.name=$1-$node")
  echo "${ids%%$'\n'*}"
}

image_of() { sed -n 's/^ *image: //p' "$manifests/$1.yaml"; }

etcdctl() {
  local pki=/etc/kubernetes/pki/etcd id url
  # etcd's first client URL is on loopback, in the family of the node's address.
  url=${etcd_url:-$(sed -nE 's/.*--listen-client-urls=([^,]+).*/\1/p' "$manifests/etcd.yaml")}
  id=$(container_of etcd)
  if [[ -z $id ]]; then
    echo "etcd does not run on $node." >&2
    return 1
  fi
  timeout 900 crictl exec "$id" etcdctl --endpoints "$url" --cacert $pki/ca.crt \
    --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}

answers_ok() { run_curl -gfsSk --max-time 3 -o /dev/null "https://$1"; }

is_healthy() {
  case $1 in
    etcd) etcdctl get --command-timeout 3s health >/dev/null ;;
    kube-apiserver) answers_ok 127.0.0.1:6443/readyz ;;
    kube-controller-manager) answers_ok 127.0.0.1:10257/healthz ;;
    kube-scheduler) answers_ok 127.0.0.1:10259/healthz ;;
  esac 2>/dev/null
}

keeps_crashing() {
  local found
  found=$(crictl inspect -o go-template --template '{{.status.state}} {{.status.metadata.attempt}}' "$1") || return
  [[ $found =~ EXITED\ [2-9] ]]
}

# await_static_pod NAME OLD_CONTAINER [impatient]: waits until another container than the old one is healthy.
await_static_pod() {
  local deadline=$((SECONDS + kubeadm_seconds)) id
  while ((SECONDS < deadline)); do
    id=$(container_of "$1" --all) || id=
    if [[ $id && $id != "$2" ]]; then
      # The pod is asked twice, since it may answer before it has read all of its settings.
      if is_healthy "$1" && sleep 2 && is_healthy "$1"; then return 0; fi
      if [[ ${3:-} ]] && keeps_crashing "$id"; then return 1; fi
    fi
    sleep 1
  done
  return 1
}

# An API server whose etcd is gone lets its clients hang, and among them the kubelet, which then takes a minute to
# start etcd again. One that is stopped first sends them to the others.
without_etcd() {
  local name id status=0
  # This timer starts the kubelet again if the step is killed.
  systemd-run --quiet --unit "slipway-resume-$$" --on-active 90 systemctl start kubelet
  systemctl stop kubelet
  for name in kube-apiserver etcd; do
    id=$(container_of "$name")
    if [[ $id ]]; then crictl --timeout 30s stop --timeout 10 "$id" || true; fi
  done
  # The command runs in a subshell, so that the kubelet starts again even if the command ends the step.
  ("$@") || status=$?
  systemctl start kubelet
  systemctl stop "slipway-resume-$$.timer" || true
  if ((status != 0)); then exit "$status"; fi
}

# swap NAME COMMAND...: the command writes the pod's manifest.
swap() { if [[ $1 == etcd ]]; then without_etcd "${@:2}"; else "${@:2}"; fi; }

# replace_static_pod NAME FILE: if the pod does not come up, its old manifest is put back.
replace_static_pod() {
  local name=$1 old='' failed patience='' outcome="Its old manifest is back, and it runs again."
  if ! is_same "$2" "$manifests/$name.yaml"; then
    say "restarting $name"
    old=$(container_of "$name" --all) patience=impatient
    begin_change "$name" "$manifests/$name.yaml"
    swap "$name" put "$manifests/$name.yaml" 600 <"$2"
  fi
  if is_in_progress "$name" && ! await_static_pod "$name" "$old" "$patience"; then
    failed=$(container_of "$name" --all)
    if [[ $failed == "$old" ]]; then failed=; fi
    if [[ -z $failed ]] || ! crictl logs --tail 4 "$failed"; then
      journalctl -u kubelet -n 6 -o cat --no-pager || true
    fi &>"$work/why"
    swap "$name" roll_back "$name"
    await_static_pod "$name" "$failed" || outcome="Its old manifest is back, and it still does not run."
    end_change "$name"
    cat "$work/why"
    fail "$name did not come up with the new settings. $outcome Fix the stack file, and run again."
  fi
  end_change "$name"
}

# restart_static_pod NAME: stops its container, if one runs. The kubelet starts another.
restart_static_pod() {
  local id
  id=$(container_of "$1")
  if [[ $id ]]; then crictl stop --timeout 5 "$id"; fi
}

# kube-vip reads admin.conf only when it starts, so it would keep using a certificate that has been replaced.
restart_kube_vip() { restart_static_pod kube-vip; }

# The kubelet is restarted too, so that it drops its back-off for pods that have been failing.
restart_all_but_etcd() {
  local name
  systemctl restart kubelet
  for name in kube-{apiserver,controller-manager,scheduler,vip}; do restart_static_pod "$name" || true; done
}
