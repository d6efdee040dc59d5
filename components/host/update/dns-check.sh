# shellcheck shell=bash
# If every Ready CoreDNS pod is on a node of the $batch, this step reports one of those nodes, to be updated first.
: "${scripts:?}" "${batch:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"

begin
eventually 60 list_dns_pods || fail "cannot list CoreDNS's pods: $(tail -n 1 "$work/try")"
first=''
while read -r _ _ name ready _; do
  if [[ $ready != True ]]; then continue; fi
  first=$name
  if [[ " $batch " != *" $name "* ]]; then
    first=''
    break
  fi
done <"$work/dns"
report "first=$first"
