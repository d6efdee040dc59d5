# shellcheck shell=bash disable=SC2154
# This library says what a node runs. It is the only place that tests the role, whose values config/roles.py lists.

# own_role prints what the step was sent, or else what the node joined as.
own_role() { echo "${role:-$(value_in "$state/member" role)}"; }

runs_etcd() { [[ $(own_role) == @(control-plane|*etcd) ]]; }
runs_api_server() { [[ $(own_role) == @(control-plane|api-server*) ]]; }
has_node_object() { [[ $(own_role) != etcd ]]; }

# etcd_is_separate holds on a control plane or a member of a cluster whose etcd is not stacked.
etcd_is_separate() { [[ $(own_role) == @(api-server*|*etcd) ]]; }
etcd_is_elsewhere() { [[ $(own_role) == api-server ]]; }
