"""The lab's images: one layer each, made from its binaries and named as the official ones are."""

import functools
from pathlib import Path

from components import catalog

from ..process import progress, run
from . import recipes
from .cache import cached
from .image_parts import busybox, debian, debian_data, programs
from .oci import Image, store

KUBE_ROUTER = f"{catalog.image('kube-router')}:v{recipes.kube_router().version}"
BUSYBOX = "docker.io/library/busybox:lab"
KUBECTL = "docker.io/library/kubectl:lab"

# kubeadm's upgrade check runs `/pause -v` as a Job, which must end.
_PAUSE = """#!/bin/sh
[ $# -eq 0 ] || exit 0
trap 'exit 0' TERM INT
while :; do sleep 86400 & wait; done
"""
# This stands in for kube-vip where its image cannot be had. It holds the address
# only while its kubeconfig may take a lease.
_KUBE_VIP = """#!/bin/sh
kube() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://kubernetes:$port -n $cp_namespace "$@"; }
trap 'ip address del $address/$vip_subnet dev $vip_interface; exit' TERM
until kube create configmap leader --from-literal node=$vip_nodename ||
  [ "$(kube get configmap leader -o jsonpath={.data.node})" = $vip_nodename ]; do sleep 1; done
ip address replace $address/$vip_subnet dev $vip_interface
while :; do sleep 86400 & wait; done
"""
_IPTABLES = [f"{family}tables{verb}" for family in ("ip", "ip6") for verb in ("", "-save", "-restore")]


@functools.cache
def registry_storage(versions: tuple[str, ...] = recipes.KUBERNETES_VERSIONS) -> Path:
    """A folder for docker-registry to serve."""
    images = _images(versions)

    def fill(folder: Path) -> None:
        with progress("Making the lab's images"):
            for reference, image in images.items():
                store(folder, reference, image)

    return cached("images", images, fill)


def _images(versions: tuple[str, ...]) -> dict[str, Image]:
    shell = busybox()
    netfilter = shell | debian("/usr/sbin/xtables-nft-multi", "/usr/sbin/nft", "/usr/sbin/ipset", "/bin/ip")
    netfilter |= Image(links={f"/usr/sbin/{name}": "xtables-nft-multi" for name in _IPTABLES})
    # Without /etc/protocols, Services work at first and later vanish from kube-proxy's maps.
    netfilter |= debian_data("etc/protocols", "etc/iproute2/rt_tables", "usr/lib/*/xtables/*", "lib/*/libm.so.6")
    images = {
        BUSYBOX: shell,
        # local-path makes its directories with this one.
        "docker.io/library/busybox:latest": shell,
        catalog.image("haproxy"): debian("/usr/sbin/haproxy") | debian_data("lib/*/libgcc_s.so.1"),
        KUBE_ROUTER: netfilter | programs(recipes.kube_router().folder(), "kube-router", entrypoint=True),
    }
    kubectl = programs(recipes.kubernetes(recipes.KUBERNETES_VERSIONS[-1]).folder(), "kubectl")
    images[KUBECTL] = shell | kubectl
    stand_in = Image(scripts={"/kube-vip": _KUBE_VIP}, entrypoint=("/kube-vip",))
    images[catalog.image("kube-vip")] = shell | debian("/bin/ip") | kubectl | stand_in
    # Only an addon needs it, so `build_lab` may have left it out.
    if (metrics := recipes.metrics_server()).is_at_hand():
        name = f"registry.k8s.io/metrics-server/metrics-server:v{metrics.version}"
        images[name] = programs(metrics.folder(), "metrics-server", entrypoint=True)
    for version in versions:
        folder = recipes.kubernetes(version).folder()
        listed = run(folder / "kubeadm", "config", "images", "list", "--kubernetes-version", version).split()
        floor = catalog.etcd_floor(version)
        for reference in [*listed, *([f"registry.k8s.io/etcd:{floor}"] if floor else [])]:
            name, tag = reference.rsplit("/", 1)[1].split(":")
            if name == "pause":
                images[reference] = shell | Image(scripts={"/pause": _PAUSE}, entrypoint=("/pause",))
            elif name == "coredns":
                images[reference] = programs(recipes.coredns().folder(), name, entrypoint=True)
            elif name == "etcd":
                images[reference] = programs(recipes.etcd(tag).folder(), "etcd", "etcdctl", "etcdutl")
            elif name == "kube-proxy":
                images[reference] = netfilter | programs(folder, name)
            else:
                images[reference] = programs(folder, name)
    return images
