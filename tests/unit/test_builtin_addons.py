import json
import pkgutil
import re
import subprocess

import pytest
import yaml
from pydantic.alias_generators import to_camel

from components import addons, catalog
from components.config import parse
from components.config.addons import CNI_KEYS, Addons
from components.objects import versions
from components.objects.edits_first import EditsFirst
from tests.lab.machines.netns import listens
from tests.lab.process import wait_for
from tests.lab.tools import recipes
from tests.lab.tools.manifests import mirrored_versions, newest_mirrored
from tests.placing import Placed, refusal
from tests.samples import control_plane, plan, values, worker
from tests.states import after_a_run

POOL = {"pools": {"a": {"addresses": ["203.0.113.240/28"]}}}


@pytest.fixture
def placed(official, project):
    def place(cni="kube-router", before=None, **addons):
        if cni == "cilium":
            addons["cilium"] = newest_mirrored("cilium") | addons.get("cilium", {})
        return Placed(before, mirror=official, addons=addons, network={"cni": cni, "podSubnet": "10.32.0.0/16"})

    return place


def pod(workload):
    return workload["spec"]["template"]["spec"]


def environment(container):
    return {each["name"]: each.get("value") for each in container["env"]}


def test_every_key_has_a_module():
    assert {module.name for module in pkgutil.iter_modules(addons.__path__)} == set(Addons.model_fields)


@pytest.mark.parametrize(
    "key", sorted(set(map(to_camel, Addons.model_fields)) - {"kubeRouter", "nodeLocalDns", "gatewayApi"})
)
def test_every_version_reads_and_moves_all_its_images_to_a_registry(placed, key):
    cni = next((name for name, its_key in CNI_KEYS.items() if its_key == key), "none")
    needs = {"gatewayApi": {"managed": False}}
    earlier = None
    known = mirrored_versions(Addons.model_validate({key: {}}).by_key()[key].catalog_name)
    assert known
    for version in known:
        made = placed(cni, earlier, **needs, **{key: {"version": version, "imageRegistry": "mine.example.org/m"}})
        assert made.all
        text = json.dumps([each.inputs for name, each in made.all.items() if not name.startswith("CustomResource")])
        images = re.findall(r'image(?:": "|=|: )([\w.-]+[/:][^\s"\\]+)', text)
        assert images or key == "prometheusCrds"
        assert [image for image in images if not image.startswith("mine.example.org/m/")] == []
        for name in made.of_kind("DaemonSet") if earlier else ():
            assert made[name]["spec"]["selector"] == earlier[name]["spec"]["selector"], "an upgrade would replace it"
        earlier = made


@pytest.mark.parametrize(
    ("encapsulation", "backend", "ipip", "vxlan"),
    [("vxlan", "vxlan", "Never", "Always"), ("ipip", "bird", "Always", "Never"), ("bgp", "bird", "Never", "Never")],
)
def test_calico(placed, encapsulation, backend, ipip, vxlan):
    made = placed("calico", calico={"encapsulation": encapsulation, "mtu": 1350})
    settings, node = made["ConfigMap kube-system/calico-config"], pod(made["DaemonSet kube-system/calico-node"])
    assert (settings["data"]["calico_backend"], settings["data"]["veth_mtu"]) == (backend, "1350")
    assert environment(node["containers"][0]).items() >= {
        ("CALICO_IPV4POOL_CIDR", "10.32.0.0/16"),
        ("CALICO_IPV4POOL_IPIP", ipip),
        ("CALICO_IPV4POOL_VXLAN", vxlan),
        ("IP_AUTODETECTION_METHOD", "kubernetes-internal-ip"),
    }
    assert ("-bird-ready" in json.dumps(node)) == (backend == "bird")
    other_mtu = placed("calico", calico={"encapsulation": encapsulation})["DaemonSet kube-system/calico-node"]
    assert other_mtu != made["DaemonSet kube-system/calico-node"], "a new MTU would restart no pod"


def test_flannel_takes_the_subnet(placed):
    assert "10.32.0.0/16" in placed("flannel")["ConfigMap kube-flannel/kube-flannel-cfg"]["data"]["net-conf.json"]


def test_cilium_comes_after_the_gateway_api_and_renders_no_credentials(placed):
    settings = {"kubeProxyReplacement": True, "gatewayApi": True, "values": {"debug": {"enabled": True}}}
    made = placed("cilium", gatewayApi={}, cilium=settings)
    data = made["ConfigMap kube-system/cilium-config"]["data"]
    assert (data["ipam"], data["kube-proxy-replacement"], data["enable-gateway-api"], data["debug"]) == (
        "kubernetes", "true", "true", "true",
    )  # fmt: skip
    assert set(made.of_kind("CustomResourceDefinition")) <= made.before("DaemonSet kube-system/cilium")
    assert "GatewayClass cilium" in made.all
    assert made.of_kind("Secret") == []


def test_cilium_values_that_generate_a_ca_are_refused(official, project):
    cilium = newest_mirrored("cilium") | {"values": {"hubble": {"tls": {"auto": {"method": "helm"}}}}}
    line = refusal(mirror=official, network={"cni": "cilium"}, addons={"cilium": cilium})
    assert "Secret kube-system/cilium-ca" in line


def test_cilium_can_take_its_certificates_from_cert_manager_which_needs_cilium_to_run(placed):
    issuer = {"group": "cert-manager.io", "kind": "ClusterIssuer", "name": "ca"}
    values = {"hubble": {"tls": {"auto": {"method": "certmanager", "certManagerIssuerRef": issuer}}}}
    made = placed("cilium", cilium={"values": values}, certManager={})
    assert "Deployment cert-manager/cert-manager-webhook" in made.before("Certificate kube-system/hubble-server-certs")
    assert made.all["DaemonSet kube-system/cilium"].is_early


def test_the_gateway_crds_have_one_owner(placed, official):
    made = placed(gatewayApi={}, envoyGateway=newest_mirrored("envoy-gateway"))
    assert {each.source.key[1] for name, each in made.all.items() if "gateway.networking" in name} == {"gatewayApi"}
    too_old = {"gatewayApi": {"version": "1.4.1"}, "envoyGateway": newest_mirrored("envoy-gateway")}
    assert "is built for Gateway API 1.6" in refusal(mirror=official, addons=too_old)


def test_pools_wait_for_metallbs_webhook(placed):
    made = placed(metallb=POOL)
    assert {"Deployment metallb-system/controller", "ValidatingWebhookConfiguration metallb-webhook-configuration"} <= (
        made.before("IPAddressPool metallb-system/a")
    )
    assert made["L2Advertisement metallb-system/a"]["spec"] == {"ipAddressPools": ["a"]}


def test_argo_cd_gets_its_namespace(placed):
    made = placed(argoCd=newest_mirrored("argo-cd"))
    assert "Namespace argocd" in made.before("Deployment argocd/argocd-server")
    assert "namespace" not in made["ClusterRole argocd-server"]["metadata"]


def gateway(version, channel, **more):
    return {"gatewayApi": {"version": version, "channel": channel, **more}}


@pytest.mark.parametrize("channel", ["standard", "experimental"])
def test_the_gateway_api_goes_forward_and_deletes_nothing(placed, channel):
    made = None
    for version in catalog.addon_versions(f"gateway-api-{channel}"):
        made = placed(before=made, **gateway(version, channel))
        assert made.deleted() == set()
    policy = "safe-upgrades.gateway.networking.k8s.io"
    assert set(made.of_kind("CustomResourceDefinition")) <= made.before(f"ValidatingAdmissionPolicy {policy}")
    assert placed(before=made).deleted() == {f"ValidatingAdmissionPolicy{kind} {policy}" for kind in ("", "Binding")}


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (gateway("1.4.1", "standard"), gateway("1.3.0", "standard"), "back from v1.4.1 to v1.3.0"),
        (gateway("1.3.0", "experimental"), gateway("1.4.1", "standard"), "experimental channel to standard"),
        (gateway("1.5.1", "standard"), gateway("1.5.1", "experimental"), "safe-upgrades policy denies"),
    ],
)
def test_gateway_changes_that_lose_fields_are_refused(placed, official, old, new, says):
    assert says in refusal(placed(**old), mirror=official, addons=new)


@pytest.mark.parametrize("ipv4", [True, False])
def test_the_pod_networks_take_ipv6(official, project, ipv4):
    def place(cni, **addons):
        subnets = {"podSubnet": ["10.32.0.0/16", "fd00:1::/56"], "serviceSubnet": ["10.96.0.0/12", "fd00:2::/112"]}
        network = {key: both if ipv4 else both[1] for key, both in subnets.items()} | {"cni": cni}
        nodes = {"cp1": control_plane(11, ip=["203.0.113.11", "2001:db8::1"][not ipv4 :])}
        return Placed(mirror=official, network=network, nodes=nodes, addons=addons)

    calico = place("calico")
    variables = environment(pod(calico["DaemonSet kube-system/calico-node"])["containers"][0])
    assert (variables["CALICO_IPV6POOL_CIDR"], variables["IP"]) == ("fd00:1::/56", "autodetect" if ipv4 else "none")
    tunnels = (variables["CALICO_IPV4POOL_VXLAN"], variables["CALICO_IPV6POOL_VXLAN"])
    assert tunnels == ("Always" if ipv4 else "Never", "Always")
    text = calico["ConfigMap kube-system/calico-config"]["data"]["cni_network_config"].replace("__CNI_MTU__", "0")
    assert json.loads(text)["plugins"][0]["ipam"]["assign_ipv4"] == json.dumps(ipv4)
    cilium = place("cilium", cilium=newest_mirrored("cilium"))["ConfigMap kube-system/cilium-config"]["data"]
    assert (cilium["enable-ipv4"], cilium["enable-ipv6"]) == (json.dumps(ipv4), "true")
    flannel = json.loads(place("flannel")["ConfigMap kube-flannel/kube-flannel-cfg"]["data"]["net-conf.json"])
    assert (flannel["IPv6Network"], "Network" in flannel) == ("fd00:1::/56", ipv4)


def test_coredns_runs_the_node_local_caches_corefile(placed, tmp_path):
    """The cache is CoreDNS with a link of its own, which the lab's kernel cannot make."""
    corefile = placed(nodeLocalDns={})["ConfigMap kube-system/node-local-dns"]["data"]["Corefile.base"]
    assert "bind 169.254.20.10 10.96.0.10" in corefile
    for address, own in (
        ("169.254.20.10", "127.0.0.2"),
        ("10.96.0.10", "127.0.0.3"),
        ("__PILLAR__CLUSTER__DNS__", "127.0.0.4"),
    ):
        corefile = corefile.replace(address, own)
    # A port that needs no root.
    (tmp_path / "Corefile").write_text(corefile.replace(".:53 ", ".:5353 "))
    with subprocess.Popen([recipes.coredns().folder() / "coredns", "-quiet"], cwd=tmp_path) as dns:
        try:
            wait_for("the cache", lambda: listens("127.0.0.2", 9254) or dns.poll() is not None, 30)
            assert dns.poll() is None
        finally:
            dns.kill()


@pytest.mark.parametrize(
    ("nodes", "announces"),
    [
        ({"cp1": control_plane(11)}, True),
        ({"cp1": control_plane(11, schedulable=True), "w1": worker(101)}, True),
        ({"cp1": control_plane(11), "w1": worker(101)}, False),
    ],
)
def test_metallb_announces_from_a_control_plane_that_runs_workloads(official, project, nodes, announces):
    speaker = pod(Placed(mirror=official, nodes=nodes, addons={"metallb": POOL})["DaemonSet metallb-system/speaker"])
    assert ("--ignore-exclude-lb" in speaker["containers"][0]["args"]) == announces


def test_an_ipv6_pool_for_bgp_is_refused():
    pools = {"a": {"addresses": ["2001:db8:1::/120"], "protocol": "bgp"}}
    peers = {"router": {"address": "203.0.113.1", "asn": 1, "localAsn": 2}}
    assert "is IPv6, which MetalLB cannot announce" in refusal(addons={"metallb": {"pools": pools, "peers": peers}})


@pytest.mark.parametrize(
    ("cilium", "bundle", "says"),
    [
        ("1.20.0", gateway("1.4.1", "experimental"), "serves no Gateway with Gateway API 1.4.1"),
        ("1.19.6", gateway("1.5.1", "standard"), "crashes with the standard channel"),
    ],
)
def test_cilium_is_refused_beside_a_gateway_api_that_it_cannot_read(official, project, cilium, bundle, says):
    addons = bundle | {"cilium": {"version": cilium, "kubeProxyReplacement": True, "gatewayApi": True}}
    assert says in refusal(mirror=official, network={"cni": "cilium"}, addons=addons)


def test_no_addon_keeps_the_default_dns_domain(official, project):
    addons = {key: {} for key in set(map(to_camel, Addons.model_fields)) - set(CNI_KEYS.values())}
    addons["cilium"] = newest_mirrored("cilium") | {"values": {"hubble": {"relay": {"enabled": True}}}}
    addons |= {"envoyGateway": newest_mirrored("envoy-gateway"), "argoCd": newest_mirrored("argo-cd")}
    made = Placed(mirror=official, network={"cni": "cilium", "dnsDomain": "k8s.example.org"}, addons=addons)
    objects = {name: json.dumps(made[name]) for name in made.all if not name.startswith("CustomResourceDefinition")}
    assert [name for name, text in objects.items() if "cluster.local" in text] == []
    assert "svc.k8s.example.org" in objects["ConfigMap kube-system/hubble-relay-config"]


@pytest.mark.parametrize("is_ipv6_first", [True, False])
def test_flannel_is_told_its_ipv6_address_when_that_comes_first(official, project, is_ipv6_first):
    def ordered(*both):
        return sorted(both, key=lambda text: (":" in text) != is_ipv6_first)

    subnets = {
        "podSubnet": ordered("10.32.0.0/16", "fd00:1::/56"),
        "serviceSubnet": ordered("10.96.0.0/12", "fd00:2::/112"),
    }
    nodes = {"cp1": control_plane(11, ip=ordered("203.0.113.11", "2001:db8::1"))}
    made = Placed(mirror=official, network=subnets | {"cni": "flannel"}, nodes=nodes)
    arguments = pod(made["DaemonSet kube-flannel/kube-flannel-ds"])["containers"][0]["args"]
    assert ("--public-ipv6=$(NODE_IP)" in arguments) == is_ipv6_first


def test_envoys_job_finds_the_webhook_that_it_patches_and_runs_again_if_it_failed(placed):
    made = placed(gatewayApi={}, envoyGateway=newest_mirrored("envoy-gateway"))
    [job], [webhook] = made.of_kind("Job"), made.of_kind("MutatingWebhookConfiguration")
    assert webhook in made.before(job)
    assert "pulumi.com/waitFor" not in made[webhook]["metadata"]["annotations"], "it would wait for the Job"
    assert made[job]["metadata"]["annotations"]["pulumi.com/replaceUnready"] == "true"
    unawaited = placed(gatewayApi={}, envoyGateway=newest_mirrored("envoy-gateway") | {"wait": False})
    assert "pulumi.com/replaceUnready" not in unawaited[job]["metadata"]["annotations"], "it may still be running"


@pytest.mark.parametrize(("mode", "is_named"), [("ipvs", True), ("iptables", False)])
def test_a_dns_cache_that_the_kubelets_name_is_there_before_any_pod_needs_it(mode, is_named):
    cache = "DaemonSet kube-system/node-local-dns"
    settings = {"addons": {"nodeLocalDns": {}}, "kubeProxy": {"mode": mode}}
    new = Placed(**settings)
    assert new.all[cache].is_early == is_named
    assert (cache in map(str, new.ownership.network_workloads)) == is_named

    # On a live cluster, the control planes' kubelets restart before the provider applies any object.
    live = after_a_run()
    first = EditsFirst(plan(live, **settings), Placed(live, **settings).ownership).to_apply
    assert (cache in map(str, first)) == is_named


def test_a_dns_cache_alone_does_not_make_up_wait_for_ready_nodes():
    made = Placed(addons={"nodeLocalDns": {}}, kubeProxy={"mode": "none"}, network={"cni": "none"})
    assert made.all["DaemonSet kube-system/node-local-dns"].is_early
    assert made.ownership.network_workloads == []


@pytest.mark.parametrize(
    ("settings", "mode", "is_transparent"),
    [
        ({}, "portmap", "true"),
        ({"kubeProxyReplacement": True}, None, "true"),
        ({"values": {"cni": {"chainingTarget": "mine"}}}, "generic-veth", None),
    ],
)
def test_cilium_beside_kube_proxy_leaves_host_ports_to_portmap(placed, settings, mode, is_transparent):
    data = placed("cilium", cilium=settings)["ConfigMap kube-system/cilium-config"]["data"]
    assert (data.get("cni-chaining-mode"), data.get("dnsproxy-enable-transparent-mode")) == (mode, is_transparent)


def test_ciliums_chart_has_no_null_default_for_helm_3_and_helm_4_to_differ_on(placed, project):
    made = placed("cilium", cilium={"values": {"debug": {"verbose": "flow"}}})
    assert made["ConfigMap kube-system/cilium-config"]["data"]["debug-verbose"] == "flow"
    placed("cilium")
    [chart] = project.rglob("cilium.tgz")
    defaults = yaml.safe_load(subprocess.check_output(["helm", "show", "values", chart]))
    assert "addresses" not in defaults["nodePort"] and "policyCIDRMatchMode" not in defaults
    assert defaults["nodePort"]["bindProtection"] is True


def test_calico_gets_typha_when_it_is_installed_on_many_nodes_and_then_stays_as_it_is(official):
    def cluster(count, **calico):
        nodes = {"cp1": control_plane(11)} | {f"w{number}": worker(100 + number) for number in range(1, count)}
        return {"mirror": official, "network": {"cni": "calico"}, "nodes": nodes, "addons": {"calico": calico}}

    def warnings(before, settings):
        return list(versions.missing_typha(parse(values(**settings)), before.state()))

    typha = "Deployment kube-system/calico-typha"
    small, large = Placed(**cluster(50)), Placed(**cluster(51))
    assert typha not in small.all
    assert large[typha]["spec"]["replicas"] == 3 and large.all[typha].is_early
    assert pod(large[typha])["containers"][0]["image"] == "quay.io/calico/typha:v3.32.1"
    agent = pod(large["DaemonSet kube-system/calico-node"])["containers"][0]
    assert f"Service kube-system/{environment(agent)['FELIX_TYPHAK8SSERVICENAME']}" in large.before(typha)

    assert Placed(large, **cluster(10)).deleted() == set()
    assert typha not in Placed(small, **cluster(51)).all
    assert "set addons.calico.typha to true" in warnings(small, cluster(51))[0]
    assert warnings(large, cluster(51)) == warnings(small, cluster(51, typha=False)) == []
    assert Placed(small, **cluster(2, typha=True))[typha]["spec"]["replicas"] == 2


def test_with_cilium_the_kubelets_name_the_dns_cache(placed):
    made = placed("cilium", nodeLocalDns={})
    assert "bind 169.254.20.10\n" in made["ConfigMap kube-system/node-local-dns"]["data"]["Corefile.base"]
    assert made.all["DaemonSet kube-system/node-local-dns"].is_early
