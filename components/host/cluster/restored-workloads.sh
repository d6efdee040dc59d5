# shellcheck shell=bash
# This step ends a restore. It waits until the restored workloads run, and reports those that do not. That fails
# nothing: a workload may have been broken in the backup, and whoever repairs it needs the kubeconfig that this run
# exports.
: "${scripts:?}" "${ready_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

# The next two functions print "WHAT (WHY)" for what does not run.
# shellcheck disable=SC2016
short_workloads() {
  admin get deployments,statefulsets,daemonsets --all-namespaces -o 'go-template={{range .items}}
    {{- $wanted := or .spec.replicas .status.desiredNumberScheduled 0}}
    {{- $ready := or .status.readyReplicas .status.numberReady 0}}
    {{- if lt $ready $wanted}}{{.kind}} {{.metadata.namespace}}/{{.metadata.name}} ({{$ready}} of {{$wanted}} ready)
{{end}}{{end}}'
}

# The snapshot has each pod as Ready as it was. One counts only once a container of it has started since.
# shellcheck disable=SC2016
waiting_pods() {
  admin get pods --all-namespaces --field-selector status.phase!=Succeeded,status.phase!=Failed \
    -o 'go-template={{$taken := "'"$taken"'"}}{{range .items}}
    {{- $why := "not ready"}}{{$ready := false}}{{$restarted := false}}{{$skipped := .metadata.deletionTimestamp}}
    {{- range .metadata.ownerReferences}}{{if eq .kind "Job"}}{{$skipped = true}}{{end}}{{end}}
    {{- range .status.conditions}}
      {{- if and (eq .type "Ready") (eq .status "True")}}{{$ready = true}}{{$why = "not started again"}}{{end}}
      {{- if and (eq .type "PodScheduled") (eq .status "False")}}{{$why = or .reason "not scheduled"}}{{end}}
    {{- end}}
    {{- range .status.containerStatuses}}
      {{- with .state.running}}{{if gt (or .startedAt "") $taken}}{{$restarted = true}}{{end}}{{end}}
      {{- with .state.waiting}}{{$why = or .reason $why}}{{end}}
    {{- end}}
    {{- if not (or $skipped (and $ready $restarted))}}Pod {{.metadata.namespace}}/{{.metadata.name}} ({{$why}})
{{end}}{{end}}'
}

# in_short FILE COUNT: prints that many lines of the file, on one line.
in_short() {
  local count
  count=$(wc -l <"$1")
  head -n "$2" "$1" | sed '$!s/$/,/' | tr '\n' ' ' | sed 's/ $//'
  if ((count > $2)); then echo " and $((count - $2)) more"; fi
}

begin
taken=$(value_in "$config/restored" taken)
# The time goes into a template.
if [[ ! $taken =~ ^[-0-9T:]+Z$ ]]; then taken=''; fi
shown=''
while true; do
  eventually 60 short_workloads || fail "the API server does not list the workloads."
  cp "$work/try" "$work/waiting"
  eventually 60 waiting_pods || fail "the API server does not list the pods."
  cat "$work/try" >>"$work/waiting"
  if [[ ! -s $work/waiting ]] || ((SECONDS >= ready_seconds)); then break; fi
  waiting=$(in_short "$work/waiting" 2)
  if [[ $waiting != "$shown" ]]; then say "waiting for $waiting"; fi
  shown=$waiting
  sleep 1
done
if [[ -s $work/waiting ]]; then say "some restored workloads do not run"; else say "the restored workloads run"; fi
value_in "$config/restored" lost >"$work/lost"
report "waiting=$(in_short "$work/waiting" 20)" "lost=$(in_short "$work/lost" 20)"
