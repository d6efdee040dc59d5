# shellcheck shell=bash disable=SC2154
# This library handles a control plane's static pods: etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
source "$scripts/lib/curl.sh"
source "$scripts/lib/etcd-client.sh"
source "$scripts/lib/rescue.sh"
source "$scripts/lib/undo.sh"

manifests=/etc/kubernetes/manifests
# In an upgrade this names a function that changes the kubelet while the pods are stopped.
with_kubelet=''

# container_of NAME [--all]: prints the id of the newest container that runs, or of the newest of all.
container_of() {
  local ids
  ids=$(crictl ps --quiet "${@:2}" --label io.kubernetes.pod.namespace=kube-system \
    --label "io.kubernetes.pod.name=$1-$node") || return
  echo "${ids%%$'\n'*}"
}

image_of() { sed -n 's/^ *image: //p' "$manifests/$1.yaml"; }

# etcdctl asks this host's member. On a control plane that has none, it asks those that the API server does.
etcdctl() {
  local pki=/etc/kubernetes/pki/etcd id url
  if etcd_is_elsewhere; then
    etcdctl_at "${etcd_url:-$(live_etcd_servers)}" "$@"
    return
  fi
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

# has_run_for_a_moment CONTAINER: waits 2 s, unless the container is far older than that.
has_run_for_a_moment() {
  local started
  started=$(crictl inspect -o go-template --template '{{.status.startedAt}}' "$1") || return
  if (($(date +%s) - $(date -d "$started" +%s) < 6)); then sleep 2; fi
}

# await_static_pod NAME OLD_CONTAINER [impatient]: waits until another container than the old one is healthy.
await_static_pod() {
  local deadline=$((SECONDS + kubeadm_seconds)) id
  while ((SECONDS < deadline)); do
    id=$(container_of "$1" --all) || id=
    if [[ $id && $id != "$2" ]]; then
      # The pod is asked twice, since it may answer before it has read all of its settings.
      if is_healthy "$1" && has_run_for_a_moment "$id" && is_healthy "$1"; then return 0; fi
      if [[ ${3:-} ]] && keeps_crashing "$id"; then return 1; fi
    fi
    if [[ $with_kubelet && $(systemctl show --property NRestarts --value kubelet) -ge 5 ]]; then return 1; fi
    sleep 0.5
  done
  return 1
}

# stop_static_pod NAME: stops its container, if one runs. A kubelet that runs starts another.
stop_static_pod() {
  local id
  id=$(container_of "$1")
  if [[ $id ]]; then crictl --timeout 40s stop --timeout 20 "$id"; fi
}

# without_pods "NAME..." COMMAND...: stops those pods in that order, and keeps them stopped while the command runs.
without_pods() {
  local name status=0
  arm_rescue "systemctl start kubelet"
  systemctl stop kubelet
  for name in $1; do stop_static_pod "$name" || true; done
  # The command runs in a subshell, so that the kubelet starts again even if the command ends the step.
  ("${@:2}") || status=$?
  systemctl start kubelet
  disarm_rescue
  if ((status != 0)); then exit "$status"; fi
}

# An API server whose etcd is gone lets its clients hang, and among them the kubelet, which then takes a minute to
# start etcd again. One that is stopped first sends them to the others. An etcd that leads hands over before it stops.
without_etcd() { without_pods "kube-apiserver etcd" "$@"; }

# swap "NAME..." COMMAND...: the command writes the manifests of those pods. The kubelet itself replaces a single pod.
# Several are stopped first, so that no new one meets an old one.
swap() {
  local name stopped=''
  if [[ $1 == kube-* && $1 != *" "* && -z $with_kubelet ]]; then
    "${@:2}"
    return
  fi
  for name in kube-{controller-manager,scheduler,apiserver} etcd; do
    if [[ $1 == *"$name"* || ($name == kube-apiserver && $1 == *etcd*) ]]; then stopped+=" $name"; fi
  done
  without_pods "$stopped" "${@:2}"
}

# put_manifests DIRECTORY NAME...
put_manifests() {
  local name
  for name in "${@:2}"; do put "$manifests/$name.yaml" 600 <"$1/$name.yaml"; done
  if [[ $with_kubelet ]]; then "$with_kubelet"; fi
}

roll_back_all() {
  local name
  for name in "$@"; do roll_back "$name"; done
  if [[ $with_kubelet ]]; then systemctl daemon-reload; fi
}

# take_back OLD_CONTAINER NAME [LATER_NAME]...: the first pod has not come up. The later ones may need it as it was to
# be, so their old manifests are put back too.
take_back() {
  local name failed names=() outcome="Its old manifest is back, and it runs again."
  failed=$(container_of "$2" --all)
  if [[ $failed == "$1" ]]; then failed=; fi
  if [[ -z $failed ]] || ! crictl logs --tail 4 "$failed"; then
    journalctl -u kubelet -n 6 -o cat --no-pager || true
  fi &>"$work/why"
  for name in "${@:2}" ${with_kubelet:+kubelet}; do
    if is_in_progress "$name"; then names+=("$name"); fi
  done
  swap "${names[*]}" roll_back_all "${names[@]}"
  await_static_pod "$2" "$failed" || outcome="Its old manifest is back, and it still does not run."
  for name in "${names[@]}"; do end_change "$name"; done
  cat "$work/why"
  fail "$2 did not come up with the new settings. $outcome Fix the stack file, and run again."
}

# replace_static_pods DIRECTORY NAME...: restarts together those whose NAME.yaml differs. Name each before those that
# need it. If a pod does not come up, its old manifest is put back.
replace_static_pods() {
  local directory=$1 name changed=()
  local -A old=() patience=()
  shift
  for name in "$@"; do
    if is_same "$directory/$name.yaml" "$manifests/$name.yaml"; then continue; fi
    changed+=("$name")
    old[$name]=$(container_of "$name" --all) patience[$name]=impatient
    begin_change "$name" "$manifests/$name.yaml"
  done
  if ((${#changed[@]} > 0)); then
    say "restarting ${changed[*]}"
    swap "${changed[*]}" put_manifests "$directory" "${changed[@]}"
  fi
  while (($# > 0)); do
    if is_in_progress "$1" && ! await_static_pod "$1" "${old[$1]:-}" "${patience[$1]:-}"; then
      take_back "${old[$1]:-}" "$@"
    fi
    end_change "$1"
    shift
  done
}

# kube-vip reads admin.conf only when it starts, so it would keep using a certificate that has been replaced.
restart_kube_vip() { stop_static_pod kube-vip; }

# The kubelet is restarted too, so that it drops its back-off for pods that have been failing.
restart_all_but_etcd() {
  local name
  systemctl restart kubelet
  for name in kube-{apiserver,controller-manager,scheduler,vip}; do stop_static_pod "$name" || true; done
}
