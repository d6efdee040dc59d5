# shellcheck shell=bash
# This step restarts each pod that may hold a token or a CA from before the authority $trust_from. It evicts them, so
# disruption budgets hold, and takes a workload's next pod only when the last one has a Ready successor.
: "${scripts:?}" "${trust_from:?}" "${offline?}" "${forced?}" "${ready_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/authority-marks.sh"
source "$scripts/lib/nftables-chains.sh"

# Both are by the UID of a controller. An awaited one has lost a Ready pod to this step.
declare -A why_busy=() is_awaited=()

# list_all_pods prints "POD NODE AGE READY KIND CONTROLLER USES". AGE is old, new or leaving. USES has /token for a
# mounted token or CA, and the names of Secrets, between commas.
list_all_pods() {
  # shellcheck disable=SC2016
  local template='{{range .items}}{{$ready := "False"}}{{$owner := "- -"}}
    {{- range .status.conditions}}{{if eq .type "Ready"}}{{$ready = .status}}{{end}}{{end}}
    {{- range .metadata.ownerReferences}}{{if .controller}}{{$owner = print .kind " " .uid}}{{end}}{{end}}
    {{- .metadata.namespace}}/{{.metadata.name}} {{or .spec.nodeName "-"}} {{if .metadata.deletionTimestamp}}leaving
    {{- else if le .metadata.creationTimestamp "MARKED"}}old{{else}}new{{end}} {{$ready}} {{$owner}} ,
    {{- range .spec.volumes}}{{with .secret}}{{.secretName}},{{end}}
      {{- with .configMap}}{{if eq .name "kube-root-ca.crt"}}/token,{{end}}{{end}}
      {{- with .projected}}{{range .sources}}{{if .serviceAccountToken}}/token,{{end}}{{with .secret}}{{.name}},{{end}}
        {{- with .configMap}}{{if eq .name "kube-root-ca.crt"}}/token,{{end}}{{end}}{{end}}{{end}}{{end}}
    {{- range .spec.containers}}{{range .envFrom}}{{with .secretRef}}{{.name}},{{end}}{{end}}
      {{- range .env}}{{with .valueFrom}}{{with .secretKeyRef}}{{.name}},{{end}}{{end}}{{end}}{{end}}{{"\n"}}{{end}}'
  admin get pods --all-namespaces --field-selector status.phase!=Succeeded,status.phase!=Failed \
    -o "go-template=${template/MARKED/$marked}" >"$work/pods"
}

# holds_credentials POD USES
holds_credentials() {
  local secret
  if [[ $2 == *,/token,* ]]; then return 0; fi
  for secret in $secrets; do
    if [[ ${secret%/*} == "${1%/*}" && $2 == *",${secret#*/},"* ]]; then return 0; fi
  done
  return 1
}

# survey lists the pods to restart in $work/old, as "POD NODE READY KIND CONTROLLER", and fills $why_busy.
survey() {
  local pod host age ready kind owner uses
  eventually 60 list_all_pods || fail "cannot list the pods: $(tail -n 1 "$work/try")"
  why_busy=()
  while read -r pod host age ready kind owner uses; do
    if [[ " $offline " == *" $host "* ]]; then
      continue
    elif [[ $age == leaving ]]; then
      why_busy[$owner]="pod $pod has not ended"
    elif [[ $age == new && $ready != True && $kind != Job ]]; then
      why_busy[$owner]="pod $pod is not Ready"
    elif [[ $age == old && $host != - ]] && holds_credentials "$pod" "$uses"; then
      echo "$pod $host $ready $kind $owner"
    fi
  done <"$work/pods" >"$work/old"
}

refuse_unmanaged_old_pods() {
  local pod host kind found=''
  while read -r pod host _ kind _; do
    if [[ $kind == - && " $forced " != *" $host "* ]]; then found+="$pod "; fi
  done <"$work/old"
  if [[ $found ]]; then
    fail "these pods hold an old token or CA, and nothing would start them again: ${found:0:600}- make them anew," \
      "or add their nodes to forceDrain. The old authorities are still trusted."
  fi
}

# evict POD: sets $obstacle if it is refused.
evict() {
  if ! admin create --raw "/api/v1/namespaces/${1%/*}/pods/${1#*/}/eviction" -f - >/dev/null 2>"$work/refused" \
    <<<"{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"${1#*/}\"}}"; then
    obstacle="pod $1 cannot leave: $(sed 's/^Error from server[^:]*: //; s/\.$//' "$work/refused" | head -n 1)"
    return 1
  fi
  echo "$1" >>"$work/restarted"
}

# DaemonSets go first. A kube-proxy that restarts would send requests to the pods that leave meanwhile.
daemon_sets_have_work() {
  local owner
  if grep -q ' DaemonSet ' "$work/old"; then return 0; fi
  for owner in "${!is_awaited[@]}"; do
    if [[ ${is_awaited[$owner]} == DaemonSet && ${why_busy[$owner]:-} ]]; then return 0; fi
  done
  return 1
}

# evict_some takes one pod of each workload that is not busy, and of a DaemonSet a tenth.
evict_some() {
  local pod host ready kind owner only='' limit
  local -A taken=()
  if daemon_sets_have_work; then only=DaemonSet; fi
  while read -r pod host ready kind owner; do
    limit=1
    if [[ $only && $kind != "$only" ]]; then continue; fi
    if [[ $only ]]; then limit=$((1 + node_count / 10)); fi
    if [[ $ready == True && $kind != - && " $forced " != *" $host "* ]]; then
      if [[ ${why_busy[$owner]:-} ]]; then obstacle=${why_busy[$owner]}; fi
      if [[ ${why_busy[$owner]:-} || ${was_busy[$owner]:-} ]] || ((${taken[$owner]:-0} >= limit)); then continue; fi
      if evict "$pod"; then taken[$owner]=$((${taken[$owner]:-0} + 1)) is_awaited[$owner]=$kind; fi
    else
      evict "$pod" || true
    fi
  done <"$work/old"
}

restart_old_pods() {
  local deadline=$((SECONDS + ready_seconds)) count=0 owner obstacle said='' waits
  # A controller may take a moment to make a successor, so it must be calm in two looks.
  local -A was_busy=()
  while true; do
    obstacle='' waits=''
    evict_some
    for owner in "${!is_awaited[@]}"; do
      if [[ ${why_busy[$owner]:-}${was_busy[$owner]:-} ]]; then waits=${why_busy[$owner]:-${was_busy[$owner]}}; fi
    done
    if [[ ! -s $work/old && -z $waits ]]; then return 0; fi
    obstacle=${obstacle:-$waits}
    if (($(wc -l <"$work/restarted") > count)); then
      count=$(wc -l <"$work/restarted") deadline=$((SECONDS + ready_seconds))
    elif ((SECONDS >= deadline)); then
      fail "$obstacle. The old authorities are still trusted. Fix that, or loosen its budget, and run again."
    elif [[ $obstacle && $obstacle != "$said" ]]; then
      say "waiting, as $obstacle"
      said=$obstacle
    fi
    was_busy=()
    for owner in "${!why_busy[@]}"; do was_busy[$owner]=${why_busy[$owner]}; done
    sleep 1
    survey
  done
}

begin
lock
wait_for_api 60
# A cluster that was built with this authority has no mark. Every pod then counts as old.
eventually 30 mark_authority "$trust_from"
marked=$(marked_at "$trust_from")
secrets=$(token_secrets)
node_count=$(admin get nodes -o name | wc -l)
: >"$work/restarted"
survey
refuse_unmanaged_old_pods
if [[ -s $work/old ]]; then
  clear_empty_chains
  say "restarting $(wc -l <"$work/old") pods: $(cut -d ' ' -f 1 "$work/old" | paste -sd ' ' | cut -c 1-600)"
  restart_old_pods
fi
if uses_nftables; then check_new_proxies; fi
eventually 30 admin -n kube-system patch configmap "slipway-authority-$trust_from" -p '{"data":{"restarted":"true"}}'
report "count=$(wc -l <"$work/restarted")" "pods=$(head -n 40 "$work/restarted" | paste -sd ' ')"
