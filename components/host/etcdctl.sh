# shellcheck shell=bash
# This script is `etcdctl` for people on a control plane. It runs in etcd's container, with its certificates.
scripts=$(dirname "${BASH_SOURCE[0]}")
source "$scripts/lib/base.sh"
source "$scripts/lib/static-pods.sh"

node=$(sed -nE '1s/.*"node":"([^"]*)".*/\1/p' "$state/owner")
etcdctl "$@"
