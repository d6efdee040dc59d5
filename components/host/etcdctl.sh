# shellcheck shell=bash
# This script is `etcdctl` for people on a control plane or a member of etcd, with that host's certificates.
scripts=$(dirname "${BASH_SOURCE[0]}")
source "$scripts/lib/base.sh"
source "$scripts/lib/static-pods.sh"

node=$(sed -nE '1s/.*"node":"([^"]*)".*/\1/p' "$state/owner")
etcdctl "$@"
