# shellcheck shell=bash disable=SC2154
# This library says what a node runs. It is the only place that tests $role.

runs_etcd() { [[ $role == control-plane ]]; }
runs_api_server() { [[ $role == control-plane ]]; }
runs_kubelet() { [[ $role == control-plane || $role == worker ]]; }
