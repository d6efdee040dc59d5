"""The lab's images: one layer each, made from its binaries and named as the official ones are."""

import functools
from pathlib import Path

from components import catalog

from ..process import progress, run
from . import recipes
from .cache import cached
from .debian import parts_root
from .oci import Image, store

KUBE_ROUTER = f"{catalog.image('kube-router')}:v{recipes.kube_router().version}"
BUSYBOX = "docker.io/library/busybox:lab"

# kubeadm's upgrade check runs `/pause -v` as a Job, which must end.
_PAUSE = """#!/bin/sh
[ $# -eq 0 ] || exit 0
trap 'exit 0' TERM INT
while :; do sleep 86400 & wait; done
"""
# kube-vip cannot be built here. This holds the address as it would: only while its kubeconfig may take a lease.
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
    shell = _busybox()
    netfilter = shell | _debian("/usr/sbin/xtables-nft-multi", "/usr/sbin/nft", "/usr/sbin/ipset", "/bin/ip")
    netfilter |= Image(links={f"/usr/sbin/{name}": "xtables-nft-multi" for name in _IPTABLES})
    # Without /etc/protocols, Services work at first and later vanish from kube-proxy's maps.
    netfilter |= _debian_data("etc/protocols", "etc/iproute2/rt_tables", "usr/lib/*/xtables/*", "lib/*/libm.so.6")
    images = {
        BUSYBOX: shell,
        catalog.image("haproxy"): _debian("/usr/sbin/haproxy") | _debian_data("lib/*/libgcc_s.so.1"),
        KUBE_ROUTER: netfilter | _programs(recipes.kube_router().folder(), "kube-router", entrypoint=True),
    }
    kubectl = _programs(recipes.kubernetes(recipes.KUBERNETES_VERSIONS[-1]).folder(), "kubectl")
    stand_in = Image(scripts={"/kube-vip": _KUBE_VIP}, entrypoint=("/kube-vip",))
    images[catalog.image("kube-vip")] = shell | _debian("/bin/ip") | kubectl | stand_in
    # Only an addon needs it, so `build_lab` may have left it out.
    if (metrics := recipes.metrics_server()).is_at_hand():
        name = f"registry.k8s.io/metrics-server/metrics-server:v{metrics.version}"
        images[name] = _programs(metrics.folder(), "metrics-server", entrypoint=True)
    for version in versions:
        folder = recipes.kubernetes(version).folder()
        listed = run(folder / "kubeadm", "config", "images", "list", "--kubernetes-version", version).split()
        floor = catalog.etcd_floor(version)
        for reference in [*listed, *([f"registry.k8s.io/etcd:{floor}"] if floor else [])]:
            name, tag = reference.rsplit("/", 1)[1].split(":")
            if name == "pause":
                images[reference] = shell | Image(scripts={"/pause": _PAUSE}, entrypoint=("/pause",))
            elif name == "coredns":
                images[reference] = _programs(recipes.coredns().folder(), name, entrypoint=True)
            elif name == "etcd":
                images[reference] = _programs(recipes.etcd(tag).folder(), "etcd", "etcdctl", "etcdutl")
            elif name == "kube-proxy":
                images[reference] = netfilter | _programs(folder, name)
            else:
                images[reference] = _programs(folder, name)
    return images


def _programs(folder: Path, *names: str, entrypoint: bool = False) -> Image:
    files = {f"/usr/local/bin/{name}": folder / name for name in names}
    return _c_runtime() | Image(files=files, entrypoint=tuple(files) if entrypoint else ())


@functools.cache
def _c_runtime() -> Image:
    """conda-forge's Go programs are position-independent, and so need the ELF loader."""
    return _debian_data("lib*/ld-linux*", *(f"lib/*/lib{name}.so.*" for name in ("c", "pthread", "resolv")))


def _busybox() -> Image:
    busybox = parts_root() / "bin" / "busybox"
    applets = set(run(busybox, "--list").split()) - {"busybox", "ip", "modprobe"}
    return Image(files={"/bin/busybox": busybox}, links={f"/bin/{applet}": "busybox" for applet in sorted(applets)})


def _debian(*programs: str) -> Image:
    """Debian's programs, with their ELF loader and libraries."""
    root = parts_root()
    loader = f"/{next(root.glob('lib/*/ld-linux*')).relative_to(root)}"
    paths = set(programs)
    for program in programs:
        paths |= {word for word in run("chroot", root, loader, "--list", program).split() if word.startswith("/")}
    return Image(files={path: _resolve(root, path) for path in sorted(paths)})


def _debian_data(*patterns: str) -> Image:
    root = parts_root()
    paths = sorted(f"/{path.relative_to(root)}" for pattern in patterns for path in root.glob(pattern))
    return Image(files={path: _resolve(root, path) for path in paths})


def _resolve(root: Path, path: str) -> Path:
    """Follows links as a process with that root would."""
    return root / run("chroot", root, "/bin/busybox", "realpath", path).strip().lstrip("/")
