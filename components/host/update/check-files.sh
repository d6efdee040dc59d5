# shellcheck shell=bash
# Before any node is changed, this step checks that the node has the files that its update needs, and none that the
# update would lose. For a new mode of kube-proxy, it also checks the kernel.
: "${scripts:?}" "${overwrites:?}" "${proxy_mode=}"
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/edits.sh"
source "$scripts/lib/kube-proxy.sh"
source "$scripts/lib/needed-files.sh"

begin
lock
require_needed_files
refuse_hand_edits
require_kernel_for_proxy_mode
