"""Clearing kube-proxy's empty chains, with a stub for kubectl. The lab has the real kube-proxy."""

import re

import pytest

from tests.sandbox import Sandbox

#: What `nft list table` prints, with one chain of each kind. The unused one's name begins another's.
TABLE = """table ip kube-proxy {
\tchain filter-forward {
\t}

\tchain endpoint-AAAA-shop/web/tcp/__10.0.0.1/80 {
\t}

\tchain endpoint-AAAA-shop/web/tcp/__10.0.0.1/8080 {
\t\tmeta l4proto tcp dnat to 10.0.0.1:8080
\t}

\tchain service-BBBB-shop/web/tcp/ {
\t\tnumgen random mod 1 vmap { 0 : goto endpoint-AAAA-shop/web/tcp/__10.0.0.1/8080 }
\t}
}
"""
UNUSED = "endpoint-AAAA-shop/web/tcp/__10.0.0.1/80"
KUBECTL = """
pod=$(grep -o "proxy-[a-z0-9]*" <<<"$*")
case $* in
  *"get configmap"*) cat /run/config ;;
  *"get pods"*) cat /run/pods ;;
  *"proxy-deaf -- nft"*) echo "error dialing backend" >&2; exit 1 ;;
  *"list table ip "*) echo "$pod listed" >>/run/calls; cat /run/table ;;
  *"list table ip6 "*) printf '%s\\n' "Error: No such file or directory" "exit code 1" >&2; exit 1 ;;
  *"nft --file -") cat >>/run/calls ;;
  *"delete pod"*) echo "$pod restarted" >>/run/calls ;;
esac
"""


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.stub("kubectl", KUBECTL)
    host.write("/run/config", "kind: KubeProxyConfiguration\nmode: nftables\nnftables: {}")
    host.write("/run/pods", "True c1 proxy-1 w1\n")
    host.write("/run/table", TABLE)
    return host


def calls_of(host, function):
    calls = host.write("/run/calls", "")
    result = host.run(f'source "$scripts/lib/step.sh"; source "$scripts/lib/nftables-chains.sh"; {function}')
    assert result.returncode == 0, result.stderr
    return calls.read_text().splitlines(), result.stderr


def test_only_an_empty_chain_of_an_endpoint_is_deleted(host):
    assert calls_of(host, "clear_empty_chains") == (["proxy-1 listed", f"delete chain ip kube-proxy {UNUSED}"], "")


@pytest.mark.parametrize("jump", [f"{{ 0 : goto {UNUSED}, 1 :", f"{{ 1 : goto {UNUSED} }}", f"goto {UNUSED}\n"])
def test_one_that_is_in_use_is_renamed_and_its_kube_proxy_restarted_even_after_a_kill(host, jump):
    table, name = TABLE.replace("{ 0 :", jump), UNUSED
    for _ in range(2):
        host.write("/run/table", table)
        (_, renamed, restarted), said = calls_of(host, "clear_empty_chains")
        assert renamed.startswith(f"rename chain ip kube-proxy {name} ") and restarted == "proxy-1 restarted"
        assert "restarting kube-proxy on w1" in said
        table, name = re.sub(rf"{name}\b", renamed.split()[-1], table), renamed.split()[-1]


def test_another_mode_is_left_alone(host):
    host.write("/run/config", "mode: iptables\nnftables: {}")
    assert calls_of(host, "clear_empty_chains") == ([], "")


def test_each_container_is_checked_once_and_a_node_that_cannot_be_asked_is_named(host):
    host.write("/run/table", "")
    pods = [f"True c{number} proxy-{number} w{number}" for number in range(12)]
    pods += ["False c20 proxy-20 down", "True2027-01-01T00:00:00Z c21 proxy-21 leaving", "True c22 proxy-deaf w22"]
    host.write("/run/pods", "\n".join(pods))
    calls, said = calls_of(host, "check_new_proxies")
    assert sorted(calls) == sorted(f"proxy-{number} listed" for number in range(12))
    assert said == "cp1: could not check kube-proxy's rules on w22: error dialing backend\n"

    host.write("/run/pods", "\n".join(pods).replace(" c1 ", " c1b ").replace("proxy-deaf", "proxy-22"))
    assert sorted(calls_of(host, "check_new_proxies")[0]) == ["proxy-1 listed", "proxy-22 listed"]
    assert len(calls_of(host, "clear_empty_chains")[0]) == 13
