"""A node's change of kube-proxy's mode, with a kube-proxy that is slow to start. The lab has the real one."""

import pytest

from tests.sandbox import Sandbox

TIMEOUT = "rpc error: code = DeadlineExceeded desc = context deadline exceeded"
#: The table of nftables is there once it has been looked for `tries` times. The call `failing` ends with `error` the
#: first `failures` times. Each call to a tool is printed.
SCRIPT = """
source "$scripts/lib/step.sh"
source "$scripts/lib/kube-proxy.sh"
restart_own_proxy() { :; }
proxy_state() { echo "uid 0 true"; }
if [[ $proxy_mode == ipvs ]]; then has_rules_of_the_mode() { :; }; fi
in_proxy() {
  echo "$*" >>"$work/calls"
  if [[ $* == "$failing" ]] && (($(grep -cxF "$*" "$work/calls") <= failures)); then echo "$error" >&2 && return 1; fi
  case $* in
    iptables-save) printf '%s\\n' '*nat' ':KUBE-SVC-ABC - [0:0]' COMMIT ;;
    iptables-restore*) cat >>"$work/calls" ;;
    "nft list tables") if (($(wc -l <"$work/calls") >= tries)); then echo "table ip kube-proxy"; fi ;;
    "ipset list -name") printf '%s\\n' KUBE-6-CLUSTER-IP KUBE-SRC-ABC kube-router-node-ips KUBE-NODE-PORT-TCP ;;
    "ipset restore") cat >>"$work/calls" ;;
  esac
}
change_proxy_mode
cat "$work/calls" >&3
"""


def change(tmp_path, mode="nftables", tries=1, seconds=30, failing="", failures=0, error=TIMEOUT):
    host = Sandbox(tmp_path)
    host.write("/var/lib/kubelet/pods/uid/volumes/config/kube-proxy/config.conf", f"mode: {mode}\n")
    faults = {"tries": tries, "failing": failing, "failures": failures, "error": error}
    return host.run(SCRIPT, proxy_mode=mode, leads=False, kubeadm_seconds=seconds, **faults)


def test_leftovers_go_only_after_the_new_rules_are_there_and_the_sets_of_kube_router_stay(tmp_path):
    result = change(tmp_path, tries=3)
    assert result.stdout.splitlines() == [
        *["nft list tables"] * 3,
        *("iptables-save", "iptables-restore --noflush --wait", "*nat", "-F KUBE-SVC-ABC", "-X KUBE-SVC-ABC", "COMMIT"),
        *("ip6tables-save", "ipset list -name", "ipset restore"),
        *("destroy KUBE-6-CLUSTER-IP", "destroy KUBE-NODE-PORT-TCP"),
    ], result.stderr


def test_a_kube_proxy_that_writes_no_rules_fails_the_update(tmp_path):
    result = change(tmp_path, tries=1000, seconds=1)
    assert result.returncode == 1 and "kube-proxy did not come up in the mode nftables" in result.stderr


@pytest.mark.parametrize(
    ("mode", "listing", "removal"),
    [
        ("nftables", "ipset list -name", "destroy KUBE-6-CLUSTER-IP"),
        ("nftables", "iptables-save", "-X KUBE-SVC-ABC"),
        ("ipvs", "iptables-save", "kube-proxy --cleanup"),
    ],
)
def test_leftovers_go_although_containerd_is_slow_to_answer(tmp_path, mode, listing, removal):
    result = change(tmp_path, mode, failing=listing, failures=2)
    assert removal in result.stdout.splitlines(), result.stderr


def test_a_containerd_that_never_answers_fails_the_update(tmp_path):
    result = change(tmp_path, seconds=1, failing="ipset list -name", failures=1000)
    assert result.returncode == 1 and f"cannot run ipset in kube-proxy's container: {TIMEOUT}" in result.stderr


@pytest.mark.parametrize("listing", ["ipset list -name", "ip6tables-save"])
def test_a_kernel_that_lacks_a_part_of_the_firewall_has_no_leftovers_there(tmp_path, listing):
    result = change(tmp_path, failing=listing, failures=1000, error="command terminated with exit code 1")
    assert result.stdout.splitlines().count(listing) == 1, result.stderr
