"""A node's change of kube-proxy's mode, with a kube-proxy that is slow to start. The lab has the real one."""

from tests.sandbox import Sandbox

#: The table of nftables is there from the third time that it is looked for. Each call to a tool is printed.
SCRIPT = """
source "$scripts/lib/step.sh"
source "$scripts/lib/kube-proxy.sh"
restart_own_proxy() { :; }
proxy_state() { echo "uid 0 true"; }
in_proxy() {
  echo "$*" >>"$work/calls"
  case $* in
    "nft list tables") if (($(wc -l <"$work/calls") >= tries)); then echo "table ip kube-proxy"; fi ;;
    "ipset list -name") printf '%s\\n' KUBE-6-CLUSTER-IP KUBE-SRC-ABC kube-router-node-ips KUBE-NODE-PORT-TCP ;;
    "ipset restore") cat >>"$work/calls" ;;
  esac
}
change_proxy_mode
cat "$work/calls" >&3
"""


def change(tmp_path, tries, seconds):
    host = Sandbox(tmp_path)
    host.write("/var/lib/kubelet/pods/uid/volumes/config/kube-proxy/config.conf", "mode: nftables\n")
    return host.run(SCRIPT, proxy_mode="nftables", leads=False, tries=tries, kubeadm_seconds=seconds)


def test_leftovers_go_only_after_the_new_rules_are_there_and_the_sets_of_kube_router_stay(tmp_path):
    result = change(tmp_path, tries=3, seconds=30)
    assert result.stdout.splitlines() == [
        *["nft list tables"] * 3,
        *("iptables-save", "ip6tables-save", "ipset list -name", "ipset restore"),
        *("destroy KUBE-6-CLUSTER-IP", "destroy KUBE-NODE-PORT-TCP"),
    ], result.stderr


def test_a_kube_proxy_that_writes_no_rules_fails_the_update(tmp_path):
    result = change(tmp_path, tries=1000, seconds=1)
    assert result.returncode == 1 and "kube-proxy did not come up in the mode nftables" in result.stderr
